# A CNAB bundle. Point the URL at your own copy of this repository.
apiVersion: v1
kind: Namespace
metadata:
  name: cnab
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: cnab
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: deployer
  namespace: cnab
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: cnab}
---
apiVersion: v1
kind: Secret
metadata:
  name: greeter-login
  namespace: cnab
stringData:
  token: replace-this-token
---
apiVersion: towline.dev/v1alpha1
kind: App
metadata:
  name: greeter
  namespace: cnab
spec:
  serviceAccountName: deployer
  fetch:
    - git:
        url: https://git.example.com/towline.git
        subPath: examples/cnab/bundle
  values:
    greeting: Good morning
  template:
    - cnab:
        credentials:
          - name: token
            secretRef: {name: greeter-login, key: token}
