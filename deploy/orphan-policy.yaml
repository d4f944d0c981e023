# `kubectl delete --cascade=orphan` adds the finalizer `orphan`, which the garbage collector removes a moment later.
# This policy keeps it until the agent has seen it. Otherwise an agent that was down would tear the App down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: towline-orphan
  labels:
    app.kubernetes.io/name: towline
spec:
  failurePolicy: Ignore
  # The defaults are spelt out: this field is atomic, so without them a second field manager would conflict with the first.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [towline.dev]
        apiVersions: ['*']
        operations: [UPDATE]
        resources: [apps]
        scope: '*'
  matchConditions:
    - name: orphaning
      expression: has(oldObject.metadata.deletionTimestamp) && 'orphan' in oldObject.metadata.?finalizers.orValue([])
  variables:
    - name: finalizers
      expression: object.metadata.?finalizers.orValue([])
  validations:
    - expression: "'orphan' in variables.finalizers || !('towline.dev/teardown' in variables.finalizers)"
      message: the finalizer orphan stays until the Towline agent has seen it, and has removed towline.dev/teardown
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: towline-orphan
  labels:
    app.kubernetes.io/name: towline
spec:
  policyName: towline-orphan
  validationActions: [Deny]
