# The agent deploys nothing with these rights: it acts as each App's own service account.
# Still, whoever may impersonate every account and list every Secret is as good as a cluster admin.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: towline
  namespace: towline-system
  labels:
    app.kubernetes.io/name: towline
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: towline
  labels:
    app.kubernetes.io/name: towline
rules:
  # Follow Apps, and keep on each its finalizer and the record of where it has deployed.
  - apiGroups: [towline.dev]
    resources: [apps]
    verbs: [get, list, watch, patch]
  # Report on them.
  - apiGroups: [towline.dev]
    resources: [apps/status]
    verbs: [patch]
  # Judge health by the cluster's own rules.
  - apiGroups: [towline.dev]
    resources: [healthrules]
    verbs: [list, watch]
  # Read the credentials and values that an App names, and check that its account exists.
  - apiGroups: ['']
    resources: [secrets, configmaps, serviceaccounts]
    verbs: [get]
  # Keep an App's renders and delete hooks beside it, since its source may be gone when they are needed.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create, delete]
  # Apply and delete as that account.
  - apiGroups: ['']
    resources: [serviceaccounts]
    verbs: [impersonate]
  # Show what happened in `kubectl describe app`.
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  # Publish each App that has a descriptor for other dashboards.
  - apiGroups: [app.k8s.io]
    resources: [applications]
    verbs: [create, update, delete]
  # Notice drift, health and changed Secrets without polling. The agent asks only for metadata, which RBAC cannot say.
  - apiGroups: ['*']
    resources: ['*']
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: towline
  labels:
    app.kubernetes.io/name: towline
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: towline
subjects:
  - kind: ServiceAccount
    name: towline
    namespace: towline-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: towline
  namespace: towline-system
  labels:
    app.kubernetes.io/name: towline
rules:
  # Elect a leader, so that two agents never deploy at once, even during an upgrade.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  # Keep the key that seals stored renders. A confined agent has no other right to Secrets here.
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [towline-key]
    verbs: [get]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: towline
  namespace: towline-system
  labels:
    app.kubernetes.io/name: towline
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: towline
subjects:
  - kind: ServiceAccount
    name: towline
    namespace: towline-system
