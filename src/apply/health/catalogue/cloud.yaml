# A managed resource has spec.forProvider, and other kinds may have no status. Errors are common while a new resource
# waits for others, so only a refused change to one that is Ready is a failure.
apiVersion: v1
kind: List
items:
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: crossplane }
    spec: &first
      group: '*.crossplane.io'
      failed: |-
        self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True') &&
        self.status.conditions.exists(c, c.type == 'Synced' && c.status == 'False' && c.reason == 'ReconcileError' &&
          !(has(c.message) && c.message.matches('(?i)resolve references|not found|been modified|throttl|timeout|deadline')))
      ready: |-
        has(self.status) && has(self.status.conditions) ?
          self.status.conditions.all(c, c.status == 'True' || has(c.reason) && c.reason == 'ReconcilePaused' ||
            !(c.type in ['Ready', 'Synced', 'Installed', 'Healthy', 'Established', 'LastAsyncOperation'])) &&
          (!has(self.spec) || !has(self.spec.forProvider) || self.status.conditions.exists(c, c.type == 'Ready')) :
          !has(self.spec) || !has(self.spec.forProvider)
      message: self.status.conditions.filter(c, c.type == 'LastAsyncOperation' && c.status == 'False')[0].message
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: upbound }
    spec: { <<: *first, group: '*.upbound.io' }
---
apiVersion: v1
kind: List
items:
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: crossplane-provider }
    spec: &first
      group: pkg.crossplane.io
      kind: Provider
      ready: |-
        self.status.conditions.exists(c, c.type == 'Installed' && c.status == 'True') &&
        self.status.conditions.exists(c, c.type == 'Healthy' && c.status == 'True')
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: crossplane-function }
    spec: { <<: *first, kind: Function }
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: crossplane-configuration }
    spec: { <<: *first, kind: Configuration }
---
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: ack }
spec:
  group: '*.services.k8s.aws'
  failed: self.status.conditions.exists(c, c.type == 'ACK.Terminal' && c.status == 'True')
  ready: self.status.conditions.exists(c, c.type in ['Ready', 'ACK.ResourceSynced'] && c.status == 'True')
  message: |-
    self.status.conditions.filter(c, c.type in ['ACK.Terminal', 'ACK.Recoverable'] && c.status == 'True')[0].message
