# Written by `npm run generate` from the schemas in src/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: healthrules.towline.dev
spec:
  group: towline.dev
  scope: Cluster
  names:
    kind: HealthRule
    listKind: HealthRuleList
    plural: healthrules
    singular: healthrule
    categories:
      - towline
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Group
          type: string
          jsonPath: .spec.group
        - name: Kind
          type: string
          jsonPath: .spec.kind
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                group:
                  type: string
                  maxLength: 253
                  pattern: ^((\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  description: The API group of the objects to judge. *.example.com is every group below it, and "" the core group.
                kind:
                  description: "The kind of the objects to judge. Default: every kind."
                  type: string
                  maxLength: 63
                  pattern: ^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$
                failed:
                  description: "CEL over the live object, self: true when it has failed. Checked first."
                  type: string
                  minLength: 1
                  maxLength: 4096
                ready:
                  type: string
                  minLength: 1
                  maxLength: 4096
                  description: "CEL over self: true when it is healthy."
                message:
                  description: "CEL over self: the text that says why it is not healthy. Default: what its conditions or phase say."
                  type: string
                  minLength: 1
                  maxLength: 4096
              required:
                - group
                - ready
              description: The objects to judge, and how.
          required:
            - spec
          description: A HealthRule says when the objects of a kind are healthy, for every App.
