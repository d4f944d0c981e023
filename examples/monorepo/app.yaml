# An App for each folder in apps/. Point the URLs, here and in root/, at your own copy of this repository.
apiVersion: v1
kind: Namespace
metadata:
  name: monorepo
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: monorepo
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: deployer
  namespace: monorepo
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: monorepo}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: app-editor
  namespace: monorepo
rules:
  - apiGroups: [towline.dev]
    resources: [apps]
    verbs: [get, list, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: app-editor
  namespace: monorepo
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: app-editor}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: monorepo}
---
apiVersion: towline.dev/v1alpha1
kind: App
metadata:
  name: root
  namespace: monorepo
spec:
  serviceAccountName: deployer
  fetch:
    - git:
        url: https://git.example.com/towline.git
        subPath: examples/monorepo/root
  valuesFrom:
    - folders:
        match: [examples/monorepo/apps/*]
        targetPath: apps
