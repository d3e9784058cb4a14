apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: streamclusters.demo.example.com
spec:
  group: demo.example.com
  scope: Namespaced
  names: { kind: StreamCluster, plural: streamclusters, singular: streamcluster }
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
          description: A cluster that many StreamJobs share.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                port:
                  description: The port that jobs connect to.
                  type: integer
                  minimum: 1
                  maximum: 65535
                  default: 8081
            status:
              type: object
              properties:
                endpoint:
                  description: The address that jobs connect to.
                  type: string
                jobs:
                  description: How many jobs name this cluster.
                  type: integer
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
