# observedGeneration is text. Before version 1.0 it could be a hash, and there was no phase. A pause that only a person
# can end is not awaited, unless an inconclusive analysis caused it. It is Degraded until a template that it names exists.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: argo-rollout }
spec:
  group: argoproj.io
  kind: Rollout
  failed: |-
    !(has(self.metadata.generation) && has(self.status.observedGeneration) &&
      string(self.status.observedGeneration).matches('^[0-9]+$') &&
      double(self.status.observedGeneration) < double(self.metadata.generation)) &&
    !(has(self.status.message) && self.status.message.matches('^InvalidSpec.*not found')) &&
    (has(self.status.phase) ? self.status.phase == 'Degraded' :
      self.status.conditions.exists(c,
        c.type == 'InvalidSpec' || c.reason in ['RolloutAborted', 'ProgressDeadlineExceeded']))
  ready: |-
    !(has(self.metadata.generation) && has(self.status.observedGeneration) &&
      string(self.status.observedGeneration).matches('^[0-9]+$') &&
      double(self.status.observedGeneration) < double(self.metadata.generation)) &&
    (!has(self.status.workloadObservedGeneration) || !has(self.metadata.annotations) ||
      !('rollout.argoproj.io/workload-generation' in self.metadata.annotations) ||
      self.metadata.annotations['rollout.argoproj.io/workload-generation'] == self.status.workloadObservedGeneration) &&
    (has(self.status.pauseConditions) && size(self.status.pauseConditions) > 0 ?
      self.status.pauseConditions.all(p,
        p.reason == 'BlueGreenPause' ? self.spec.strategy.blueGreen.autoPromotionEnabled == false :
        p.reason == 'CanaryPauseStep' &&
          !has(self.spec.strategy.canary.steps[self.status.currentStepIndex].pause.duration)) :
    has(self.status.phase) ? self.status.phase == 'Healthy' :
      self.status.conditions.exists(c, c.type == 'Progressing' && c.reason == 'NewReplicaSetAvailable'))
  message: |-
    (has(self.metadata.generation) && has(self.status.observedGeneration) &&
      string(self.status.observedGeneration).matches('^[0-9]+$') &&
      double(self.status.observedGeneration) < double(self.metadata.generation)) ?
    'its controller has not seen the latest change yet' : self.status.message
---
apiVersion: v1
kind: List
items:
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: argo-analysisrun }
    spec: &first
      group: argoproj.io
      kind: AnalysisRun
      failed: self.status.phase in ['Failed', 'Error']
      ready: self.status.phase in ['Successful', 'Succeeded']
      message: |-
        self.status.phase + (has(self.status.message) ? ': ' + self.status.message : '')
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: argo-experiment }
    spec: { <<: *first, kind: Experiment }
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: argo-workflow }
    spec: { <<: *first, kind: Workflow }
---
# Argo writes its conditions only at a scheduled run, so an error would outlast the release that corrects it.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: argo-cronworkflow }
spec:
  group: argoproj.io
  kind: CronWorkflow
  ready: 'true'
---
# Each of Gatekeeper's pods reports whether the template compiles.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: gatekeeper-constrainttemplate }
spec:
  group: templates.gatekeeper.sh
  kind: ConstraintTemplate
  ready: self.status.created && !(has(self.status.byPod) && self.status.byPod.exists(p, has(p.errors)))
  message: self.status.byPod.filter(p, has(p.errors))[0].errors[0].message
---
# An Application that waits for a manual sync is not awaited. Argo CD goes on retrying whatever has gone wrong.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: argo-application }
spec:
  group: argoproj.io
  kind: Application
  ready: |-
    !(has(self.status.conditions) && self.status.conditions.exists(c, c.type.endsWith('Error'))) &&
    (self.status.health.status in ['Healthy', 'Suspended'] ||
      self.status.health.status == 'Missing' && !(has(self.spec.syncPolicy) && has(self.spec.syncPolicy.automated)))
  message: |-
    has(self.status.conditions) ? self.status.conditions.map(c, c.type + ': ' + c.message).join('; ') :
    'its health is ' + self.status.health.status
---
# The phases that wait for a person's confirmation are not awaited.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: flagger-canary }
spec:
  group: flagger.app
  kind: Canary
  failed: self.status.phase == 'Failed'
  ready: self.status.phase in ['Initialized', 'Succeeded', 'Waiting', 'WaitingPromotion']
  message: |-
    self.status.phase + ': ' + self.status.conditions[0].message
---
apiVersion: v1
kind: List
items:
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: tekton-pipelinerun }
    spec: &first
      group: tekton.dev
      kind: PipelineRun
      failed: self.status.conditions.exists(c, c.type == 'Succeeded' && c.status == 'False')
      ready: |-
        self.status.conditions.exists(c, c.type == 'Succeeded' && c.status == 'True') ||
        has(self.spec.status) && self.spec.status.endsWith('RunPending')
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: tekton-taskrun }
    spec: { <<: *first, kind: TaskRun }
---
# An upgrade that waits for approval is not awaited. CatalogSourcesUnhealthy is about every catalogue, and so is
# ignored.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: olm-subscription }
spec:
  group: operators.coreos.com
  kind: Subscription
  failed: self.status.conditions.exists(c, c.type == 'InstallPlanFailed' && c.status == 'True')
  ready: |-
    self.status.installedCSV != '' &&
    !(has(self.status.conditions) && self.status.conditions.exists(c, c.status == 'True' &&
      (c.type in ['ResolutionFailed', 'BundleUnpackFailed'] ||
        c.type == 'InstallPlanPending' && c.reason != 'RequiresApproval')))
---
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: olm-catalogsource }
spec:
  group: operators.coreos.com
  kind: CatalogSource
  ready: self.status.connectionState.lastObservedState == 'READY'
  message: |-
    has(self.status.message) ? self.status.message : 'its connection is ' + self.status.connectionState.lastObservedState
