apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: hubs.bench.example.com }
spec:
  group: bench.example.com
  scope: Namespaced
  names: { kind: Hub, plural: hubs }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: { type: object, required: [value], properties: { value: { type: string } } }
            status: { type: object, properties: { value: { type: string } } }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: spokes.bench.example.com }
spec:
  group: bench.example.com
  scope: Namespaced
  names: { kind: Spoke, plural: spokes }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: { type: object, required: [value], properties: { value: { type: string } } }
            status: { type: object, properties: { value: { type: string } } }
