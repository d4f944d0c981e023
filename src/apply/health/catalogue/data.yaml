# A hibernated cluster, and one whose switchover or upgrade is put off on purpose, are not awaited.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: cnpg-cluster }
spec:
  group: postgresql.cnpg.io
  kind: Cluster
  failed: |-
    self.status.phase.startsWith('Cluster is unrecoverable') || self.status.phase == 'Invalid cluster definition'
  ready: |-
    self.status.phase in ['Cluster in healthy state', 'Waiting for user action', 'Cluster upgrade delayed'] ||
    self.metadata.annotations['cnpg.io/hibernation'] == 'on'
  message: |-
    self.status.phase + (has(self.status.phaseReason) ? ': ' + self.status.phaseReason : '')
---
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: cnpg-backup }
spec:
  group: postgresql.cnpg.io
  kind: Backup
  failed: self.status.phase in ['failed', 'invalid backup definition']
  ready: self.status.phase == 'completed'
---
# With a schedule, Complete is False until the first run and during each.
apiVersion: v1
kind: List
items:
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: mariadb-backup }
    spec: &first
      group: k8s.mariadb.com
      kind: Backup
      failed: |-
        !has(self.spec.schedule) && self.status.conditions.exists(c, c.type == 'Complete' && c.reason == 'JobFailed')
      ready: |-
        has(self.spec) && has(self.spec.schedule) ||
        self.status.conditions.exists(c, c.type == 'Complete' && c.status == 'True' && c.reason != 'JobFailed')
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: mariadb-physicalbackup }
    spec: { <<: *first, kind: PhysicalBackup }
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: mariadb-sqljob }
    spec: { <<: *first, kind: SqlJob }
---
# Ceph serves data under HEALTH_WARN, which can last for days.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: rook-cephcluster }
spec:
  group: ceph.rook.io
  kind: CephCluster
  ready: |-
    (has(self.status.phase) ? self.status.phase : self.status.state) in ['Ready', 'Created', 'Connected'] &&
    !(has(self.status.ceph) && self.status.ceph.health == 'HEALTH_ERR')
  message: |-
    self.status.ceph.health == 'HEALTH_ERR' ?
    (['HEALTH_ERR'] + (has(self.status.ceph.details) ? self.status.ceph.details.map(d, d) : [])).join(' ') : ''
---
# Yellow says that some pods are not ready. An Elasticsearch can be yellow for good, and the generic rule allows that.
apiVersion: v1
kind: List
items:
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: eck-beat }
    spec: &first
      group: beat.k8s.elastic.co
      ready: self.status.health == 'green'
      message: |-
        'its health is ' + self.status.health
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: eck-agent }
    spec: { <<: *first, group: agent.k8s.elastic.co }
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: eck-logstash }
    spec: { <<: *first, group: logstash.k8s.elastic.co }
---
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: minio-tenant }
spec:
  group: minio.min.io
  kind: Tenant
  ready: |-
    self.status.currentState == 'Initialized' && !(has(self.status.healthStatus) && self.status.healthStatus == 'red')
  message: |-
    self.status.currentState == 'Initialized' ? self.status.healthMessage : self.status.currentState
---
# The snapshot controller retries after an error.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: volumesnapshot }
spec:
  group: snapshot.storage.k8s.io
  kind: VolumeSnapshot
  ready: self.status.readyToUse
  message: self.status.error.message
---
# A degraded volume lacks a replica, and still serves. A faulted one has none, and Longhorn may yet salvage it.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: longhorn-volume }
spec:
  group: longhorn.io
  kind: Volume
  ready: self.status.state in ['attached', 'detached'] && self.status.robustness != 'faulted'
  message: "'state: ' + self.status.state + ', robustness: ' + self.status.robustness"
---
# Like a claim, a volume that waits for its first consumer or for an upload is not awaited.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: cdi-datavolume }
spec:
  group: cdi.kubevirt.io
  kind: DataVolume
  failed: self.status.phase == 'Failed'
  ready: self.status.phase in ['Succeeded', 'WaitForFirstConsumer', 'PendingPopulation', 'UploadReady', 'Paused']
---
apiVersion: v1
kind: List
items:
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: velero-backup }
    spec: &first
      group: velero.io
      kind: Backup
      failed: self.status.phase in ['Failed', 'PartiallyFailed', 'FailedValidation']
      ready: self.status.phase == 'Completed'
      message: |-
        self.status.phase + (has(self.status.failureReason) ? ': ' + self.status.failureReason :
          has(self.status.validationErrors) ? ': ' + self.status.validationErrors.join('; ') : '')
  - apiVersion: towline.dev/v1alpha1
    kind: HealthRule
    metadata: { name: velero-restore }
    spec: { <<: *first, kind: Restore }
---
# The controller can be told to write no status. It retries other errors, such as a Secret that is in the way.
apiVersion: towline.dev/v1alpha1
kind: HealthRule
metadata: { name: sealed-secret }
spec:
  group: bitnami.com
  kind: SealedSecret
  failed: |-
    self.status.conditions.exists(c, c.type == 'Synced' && c.status == 'False' && c.message.matches('decrypt|base64'))
  ready: |-
    !has(self.status) || !has(self.status.conditions) ||
    self.status.conditions.exists(c, c.type == 'Synced' && c.status == 'True')
