# A preview for each pull request. Point the URLs, here and in config/, at your own copy of this repository, and create
# the Secret `git` in the namespace `previews`, with a `token` that may read the repository and its pull requests.
apiVersion: v1
kind: Namespace
metadata:
  name: previews
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: previews
---
# What a pull request may do in its own namespace. An Ingress is left out, since it could claim any host.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: preview
rules:
  - {apiGroups: [""], resources: [configmaps, services], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
# What the parent needs to set up a preview. Only the default branch is deployed with these rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: preview-maker
rules:
  - {apiGroups: [""], resources: [namespaces, resourcequotas], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [preview], verbs: [bind]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: preview-maker
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: preview-maker}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: previews}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: app-editor
  namespace: previews
rules:
  - {apiGroups: [towline.dev], resources: [apps], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: app-editor
  namespace: previews
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: app-editor}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: previews}
---
apiVersion: towline.dev/v1alpha1
kind: App
metadata:
  name: previews
  namespace: previews
spec:
  serviceAccountName: deployer
  fetch:
    - git:
        url: https://git.example.com/team/towline.git
        secretRef: {name: git}
        subPath: examples/previews/config
  valuesFrom:
    - pullRequests:
        provider: github
        url: https://git.example.com/team/towline.git
        secretRef: {name: git}
        targetPath: pullRequests
  deploy:
    # A broken pull request holds up the deploy of no other.
    - apply: {wait: false}
