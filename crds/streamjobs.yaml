apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: streamjobs.demo.example.com
spec:
  group: demo.example.com
  scope: Namespaced
  names: { kind: StreamJob, plural: streamjobs, singular: streamjob }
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
          description: A job that runs once, in a Pod that is never replaced.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [clusterName, image]
              properties:
                clusterName:
                  description: The StreamCluster, in this namespace, to run on.
                  type: string
                image:
                  description: The container image to run.
                  type: string
            status:
              type: object
              properties:
                endpoint:
                  description: The address of the job's cluster.
                  type: string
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
