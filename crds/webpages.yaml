apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: webpages.demo.example.com
spec:
  group: demo.example.com
  scope: Namespaced
  names: { kind: WebPage, plural: webpages, singular: webpage }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: One HTML page, served by nginx.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [html]
              properties:
                html:
                  description: The page's content.
                  type: string
                replicas:
                  description: How many servers to run.
                  type: integer
                  minimum: 0
                  default: 1
                hosts:
                  description: Host names that route to the page.
                  type: array
                  x-kubernetes-list-type: set
                  items: { type: string }
            status:
              type: object
              properties:
                urls:
                  description: Where the page can be reached.
                  type: array
                  items: { type: string }
                observedGeneration: { type: integer, format: int64 }
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: { type: string }
                      status: { type: string, enum: ['True', 'False', 'Unknown'] }
                      reason: { type: string }
                      message: { type: string }
                      lastTransitionTime: { type: string, format: date-time }
                      observedGeneration: { type: integer, format: int64 }
