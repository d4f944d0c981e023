# One add-on on every cluster, ring by ring. Point the URLs, here and in root/, at your own copy of this repository.
# A cluster is a Secret in the namespace rings, with a kubeconfig in the key `value` and labels such as these:
#   towline.dev/cluster: ""
#   ring: canary
apiVersion: v1
kind: Namespace
metadata:
  name: rings
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: rings
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: app-editor
  namespace: rings
rules:
  - apiGroups: [towline.dev]
    resources: [apps]
    verbs: [get, list, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: app-editor
  namespace: rings
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: app-editor}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: rings}
---
apiVersion: towline.dev/v1alpha1
kind: App
metadata:
  name: root
  namespace: rings
spec:
  serviceAccountName: deployer
  fetch:
    - git:
        url: https://git.example.com/towline.git
        subPath: examples/rings/root
  valuesFrom:
    - clusters:
        targetPath: clusters
  values:
    rings: [canary, early, general]
    soak: 10m
