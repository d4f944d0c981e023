# No image of Towline is published. Build the Dockerfile, push the result, and name it in a kustomization of your own:
#
#   resources: [path/to/towline/deploy]
#   images: [{name: towline, newName: registry.example.com/towline, newTag: 0.1.0}]
#
# `towline install` reads only the list below, and applies it in this order.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds/apps.yaml
  - crds/appdefinitions.yaml
  - crds/predefinedapps.yaml
  - crds/healthrules.yaml
  - namespace.yaml
  - rbac.yaml
  - rbac-definitions.yaml
  - orphan-policy.yaml
  - service.yaml
  - deployment.yaml
