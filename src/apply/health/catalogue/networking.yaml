# A listener whose certificate is still being issued has ResolvedRefs=False, and makes the Gateway report
# ListenersNotValid.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: gateway }
spec:
  group: gateway.networking.k8s.io
  kind: Gateway
  failed: |-
    self.status.conditions.exists(c, c.type == 'Accepted' && c.status == 'False' &&
      !(has(c.reason) && c.reason in ['Pending', 'NotReconciled', 'NoResources']) &&
      !(has(c.message) && c.message.matches('not found|not exist'))) &&
    !(has(self.status.listeners) && self.status.listeners.exists(l,
      l.conditions.exists(c, c.type == 'ResolvedRefs' && c.status == 'False')))
  ready: |-
    self.status.conditions.exists(c, c.type in ['Programmed', 'Ready'] && c.status == 'True') &&
    ([self.status] + (has(self.status.listeners) ? self.status.listeners : [])).all(part, part.conditions.all(c,
      c.type in ['Accepted', 'Programmed', 'ResolvedRefs'] ? c.status == 'True' :
      c.type != 'Conflicted' || c.status != 'True'))
---
# A route gets no status while its Gateway is missing, and need get none from a mesh, whose parent is a Service. A
# refusal for the sake of a listener or a reference passes when that object changes. A controller may leave behind the
# entry of a former parent, which has an older generation.
apiVersion: v1
kind: List
items:
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: httproute }
    spec: &first
      group: gateway.networking.k8s.io
      kind: HTTPRoute
      failed: |-
        self.status.parents.exists(p, p.conditions.exists(c, c.type == 'Accepted' && c.status == 'False' &&
          !(has(c.reason) && c.reason.matches('Pending|NoMatching|Listener|NotFound|RefNotPermitted')) &&
          !(has(c.observedGeneration) && has(self.metadata.generation) && c.observedGeneration < self.metadata.generation)))
      ready: |-
        has(self.status) && has(self.status.parents) && size(self.status.parents) > 0 ?
          self.status.parents.all(p, p.conditions.all(c,
            (has(c.observedGeneration) && has(self.metadata.generation) && c.observedGeneration < self.metadata.generation) ||
            (c.type in ['Accepted', 'ResolvedRefs', 'Programmed'] ? c.status == 'True' :
              c.type != 'PartiallyInvalid' || c.status != 'True'))) :
          !has(self.spec.parentRefs) || self.spec.parentRefs.all(p, has(p.kind) && p.kind.startsWith('Service'))
      message: |-
        has(self.status) && size(self.status.parents) > 0 ? '' : 'no Gateway that its parentRefs name has taken it up'
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: grpcroute }
    spec: { <<: *first, kind: GRPCRoute }
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: tlsroute }
    spec: { <<: *first, kind: TLSRoute }
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: tcproute }
    spec: { <<: *first, kind: TCPRoute }
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: udproute }
    spec: { <<: *first, kind: UDPRoute }
---
# Istio does not keep observedGeneration up to date. Its analyzers' errors pass when a missing object appears.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: istio }
spec:
  group: '*.istio.io'
  ready: |-
    !has(self.status) || !has(self.status.validationMessages) ||
    !self.status.validationMessages.exists(m, has(m.level) && m.level in ['ERROR', 3])
  message: |-
    self.status.validationMessages.filter(m, m.level in ['ERROR', 3]).map(m, m.type.code + ' ' + m.type.name).join(', ')
---
# The copy that istioctl leaves in a cluster has no status.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: istio-operator }
spec:
  group: install.istio.io
  kind: IstioOperator
  failed: self.status.status == 'ERROR'
  ready: |-
    !has(self.status) || self.status.status == 'HEALTHY'
---
# Gloo writes one status for each of its installations, and older versions a single one, with numbers for the states.
# Some of its kinds get none.
apiVersion: v1
kind: List
items:
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: gloo }
    spec: &first
      group: gloo.solo.io
      failed: |-
        (has(self.status.statuses) ? self.status.statuses.map(n, self.status.statuses[n]) : [self.status])
          .exists(s, s.state in ['Rejected', 2])
      ready: |-
        !has(self.status) || size(self.status) == 0 ||
        (has(self.status.statuses) ? self.status.statuses.map(n, self.status.statuses[n]) : [self.status])
          .all(s, s.state in ['Accepted', 1])
      message: |-
        (has(self.status.statuses) ? self.status.statuses.map(n, self.status.statuses[n]) : [self.status])
          .filter(s, has(s.reason)).map(s, s.reason).join('; ')
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: gloo-gateway }
    spec: { <<: *first, group: gateway.solo.io }
---
# A parent with a missing child is invalid, and so is a child that no parent includes. The causes are under errors.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: contour-httpproxy }
spec:
  group: projectcontour.io
  kind: HTTPProxy
  ready: self.status.currentStatus == 'valid'
  message: |-
    has(self.status.conditions) ?
    self.status.conditions[0].errors.map(e, e.reason + ': ' + e.message).join('; ') : self.status.description
---
# Provisioning takes up to an hour, and starts only once an Ingress uses the certificate. So it is not awaited.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: gke-managedcertificate }
spec:
  group: networking.gke.io
  kind: ManagedCertificate
  ready: |-
    !has(self.status) || !has(self.status.certificateStatus) || !self.status.certificateStatus.contains('Failed')
---
# cert-manager repeats a failed request only after an hour, or when the spec has changed.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: cert-manager-certificate }
spec:
  group: cert-manager.io
  kind: Certificate
  failed: |-
    self.status.conditions.exists(c, c.type == 'Issuing' && c.status == 'False' &&
      !(has(c.observedGeneration) && has(self.metadata.generation) && c.observedGeneration < self.metadata.generation)) &&
    !self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
  ready: self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
  message: self.status.conditions.filter(c, c.type == 'Issuing')[0].message
