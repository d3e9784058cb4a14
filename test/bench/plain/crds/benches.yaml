apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: benches.bench.example.com }
spec:
  group: bench.example.com
  scope: Namespaced
  names: { kind: Bench, plural: benches }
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
