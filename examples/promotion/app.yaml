# Production deploys a commit once staging has run it for ten minutes and its smoke test has passed.
apiVersion: v1
kind: Namespace
metadata:
  name: web-staging
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: web-staging
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: deployer
  namespace: web-staging
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: web-staging}
---
apiVersion: towline.dev/v1alpha1
kind: App
metadata:
  name: web
  namespace: web-staging
spec:
  serviceAccountName: deployer
  fetch:
    - git:
        url: https://git.example.com/towline.git
        subPath: examples/promotion/config
  promotion:
    soak: 10m
    plan: smoke-test
---
apiVersion: v1
kind: Namespace
metadata:
  name: web-production
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: web-production
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: deployer
  namespace: web-production
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: web-production}
---
apiVersion: towline.dev/v1alpha1
kind: App
metadata:
  name: web
  namespace: web-production
spec:
  serviceAccountName: deployer
  fetch:
    - git:
        url: https://git.example.com/towline.git
        subPath: examples/promotion/config
  promotion:
    from:
      - {name: web, namespace: web-staging}
