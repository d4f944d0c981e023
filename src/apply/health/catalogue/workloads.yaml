apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: openshift-deploymentconfig }
spec:
  group: apps.openshift.io
  kind: DeploymentConfig
  failed: self.status.conditions.exists(c, c.type == 'Progressing' && c.reason == 'ProgressDeadlineExceeded')
  ready: |-
    has(self.spec.replicas) && self.spec.replicas == 0 ||
    self.status.conditions.exists(c, c.type == 'Progressing' && c.reason == 'NewReplicationControllerAvailable') &&
      self.status.availableReplicas >= (has(self.spec.replicas) ? self.spec.replicas : 1)
---
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: knative-service }
spec:
  group: serving.knative.dev
  kind: Service
  failed: self.status.conditions.exists(c, c.status == 'False' && c.reason == 'RevisionFailed')
  ready: self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
---
# Ready stays True while the previous model is served.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: kserve-inferenceservice }
spec:
  group: serving.kserve.io
  kind: InferenceService
  failed: self.status.modelStatus.transitionStatus in ['InvalidSpec', 'BlockedByFailedLoad']
  ready: self.status.conditions.exists(c, c.type in ['Ready', 'Stopped'] && c.status == 'True')
  message: self.status.modelStatus.lastFailureInfo.message
---
# Active=False only says that there is no load. Fallback=True says that a trigger cannot be read.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: keda-scaledobject }
spec:
  group: keda.sh
  kind: ScaledObject
  ready: |-
    self.status.conditions.exists(c, c.type == 'Paused' && c.status == 'True') ||
    self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True') &&
      !self.status.conditions.exists(c, c.type == 'Fallback' && c.status == 'True')
  message: self.status.conditions.filter(c, c.type == 'Fallback' && c.status == 'True')[0].message
---
# A machine that is meant to be off has Ready=False.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: kubevirt-virtualmachine }
spec:
  group: kubevirt.io
  kind: VirtualMachine
  ready: |-
    self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True') ||
    self.status.printableStatus in ['Running', 'Paused', 'Migrating'] ||
    self.status.printableStatus == 'Stopped' &&
      !(has(self.spec.running) && self.spec.running) && !(has(self.spec.runStrategy) && self.spec.runStrategy == 'Always')
  message: |-
    ([self.status.printableStatus] + self.status.conditions.filter(c, has(c.message)).map(c, c.message)).join(': ')
---
# A streaming application never ends, so a running one is healthy.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: spark-application }
spec:
  group: sparkoperator.k8s.io
  kind: SparkApplication
  failed: self.status.applicationState.state == 'FAILED'
  ready: self.status.applicationState.state in ['RUNNING', 'SUCCEEDING', 'COMPLETED']
---
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: flink-deployment }
spec:
  group: flink.apache.org
  kind: FlinkDeployment
  failed: self.status.lifecycleState in ['FAILED', 'ROLLED_BACK']
  ready: |-
    self.status.lifecycleState == 'SUSPENDED' || self.status.jobStatus.state == 'SUSPENDED' ||
    self.status.jobManagerDeploymentStatus == 'READY' &&
      (has(self.status.lifecycleState) ? self.status.lifecycleState == 'STABLE' : self.status.jobStatus.state == 'RUNNING')
  message: self.status.error
---
# statusReplicas is text, such as 1/2. A sidecar has none, and older operators write none.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: opentelemetry-collector }
spec:
  group: opentelemetry.io
  kind: OpenTelemetryCollector
  ready: |-
    has(self.spec.mode) && self.spec.mode == 'sidecar' ||
    has(self.status.version) && !(has(self.status.scale) && has(self.status.scale.statusReplicas)) ||
    self.status.scale.statusReplicas.split('/')[0] == self.status.scale.statusReplicas.split('/')[1]
  message: self.status.scale.statusReplicas + ' pods are ready'
