// Statuses as well-known operators write them, after their API types and docs.
import { is } from './statuses.ts';

export type Case = [
  state: 'Healthy' | 'Progressing' | 'Failed',
  status: object | undefined,
  spec?: object,
  metadata?: object,
];

const [OK, WAITS, FAILED] = ['Healthy', 'Progressing', 'Failed'] as const;
const phases = (state: Case[0], ...names: string[]): Case[] => names.map((phase) => [state, { phase }]);
const each = (group: string, kinds: string[], cases: Case[]): Record<string, Case[]> =>
  Object.fromEntries(kinds.map((kind) => [`${kind}.${group}`, cases]));

const accepted = is('Accepted=True', 'ResolvedRefs=True');
const programmed = is('Accepted=True', 'Programmed=True');
const attached = { parentRefs: [{ name: 'edge' }] };
const at = (observedGeneration: number, condition: string): object => is([condition, { observedGeneration }]);
const seen = { observedGeneration: '2' };
const pausedAt = (pause: object): [object, object] => [
  { ...seen, phase: 'Paused', currentStepIndex: 1, pauseConditions: [{ reason: 'CanaryPauseStep' }] },
  { strategy: { canary: { steps: [{ setWeight: 20 }, { pause }] } } },
];
const previewed = { ...seen, phase: 'Paused', pauseConditions: [{ reason: 'BlueGreenPause' }] };
const automated = { syncPolicy: { automated: {} } };
const managed = { forProvider: {} };
const GLOO: Case[] = [
  [OK, undefined],
  [OK, { statuses: { gloo: { state: 'Accepted' } } }],
  [OK, { state: 1 }],
  [WAITS, { statuses: { gloo: { state: 'Warning', reason: 'no upstream' } } }],
  [FAILED, { statuses: { a: { state: 'Accepted' }, b: { state: 'Rejected', reason: 'domain conflict' } } }],
];
const MANAGED: Case[] = [
  [OK, is('Ready=True/Available', 'Synced=True/ReconcileSuccess'), managed],
  [OK, is('Ready=True', 'Synced=False/ReconcilePaused'), managed],
  [WAITS, undefined, managed],
  [WAITS, is('Synced=True/ReconcileSuccess'), managed],
  [WAITS, is('Ready=False/Creating', 'Synced=False/ReconcileError/the role cannot be assumed'), managed],
  [WAITS, is('Ready=True', 'Synced=False/ReconcileError/cannot resolve references'), managed],
  [WAITS, is('Ready=True', 'Synced=True', 'LastAsyncOperation=False/ApplyFailure/apply failed'), managed],
  [FAILED, is('Ready=True', 'Synced=False/ReconcileError/update failed: access denied'), managed],
  [FAILED, is('Ready=True', 'Synced=False/ReconcileError'), managed],
];
const ECK: Case[] = [
  [OK, { health: 'green' }],
  [WAITS, { health: 'yellow' }],
  [WAITS, { health: 'red' }],
];

/** The kinds that the catalogue judges. */
export const CATALOGUED: Record<string, Case[]> = {
  'Gateway.gateway.networking.k8s.io': [
    [OK, { ...programmed, listeners: [is('Programmed=True', 'Conflicted=False')] }],
    [WAITS, is('Accepted=Unknown/Pending', 'Programmed=Unknown/Pending')],
    [WAITS, is('Accepted=True', 'Programmed=False/AddressNotAssigned')],
    [WAITS, { ...programmed, listeners: [is('Conflicted=True/HostnameConflict')] }],
    [
      WAITS,
      {
        ...is('Accepted=False/ListenersNotValid'),
        listeners: [is('Programmed=False/Invalid', 'ResolvedRefs=False/InvalidCertificateRef')],
      },
    ],
    [WAITS, at(1, 'Programmed=True')],
    [WAITS, is('Accepted=False/InvalidParameters/the EnvoyProxy was not found')],
    [FAILED, is('Accepted=False/InvalidParameters', 'Programmed=False/Invalid')],
    [FAILED, is('Accepted=False', 'Programmed=False')],
  ],
  ...each(
    'gateway.networking.k8s.io',
    ['HTTPRoute', 'GRPCRoute', 'TLSRoute', 'TCPRoute', 'UDPRoute'],
    [
      [OK, { parents: [accepted] }, attached],
      [OK, undefined],
      [OK, { parents: [at(1, 'Accepted=False/NotAllowedByListeners'), at(2, 'Accepted=True')] }, attached],
      [WAITS, undefined, attached],
      [WAITS, { parents: [] }, attached],
      [WAITS, { parents: [at(1, 'Accepted=True')] }, attached],
      [WAITS, { parents: [is('Accepted=True', 'ResolvedRefs=False/BackendNotFound')] }, attached],
      [WAITS, { parents: [is('Accepted=False/NoMatchingParent')] }, attached],
      [OK, undefined, { parentRefs: [{ kind: 'Service', name: 'web' }] }],
      [WAITS, { parents: [accepted, is('Accepted=False/NotAllowedByListeners', 'ResolvedRefs=False')] }, attached],
      [WAITS, { parents: [is('Accepted=False/NoMatchingListenerHostname')] }, attached],
      [FAILED, { parents: [accepted, is('Accepted=False/UnsupportedValue')] }, attached],
    ],
  ),
  'VirtualService.networking.istio.io': [
    [OK, undefined],
    [OK, { observedGeneration: '1', validationMessages: [{ level: 'WARNING' }] }],
    [
      WAITS,
      { validationMessages: [{ level: 'ERROR', type: { code: 'IST0101', name: 'ReferencedResourceNotFound' } }] },
    ],
  ],
  'IstioOperator.install.istio.io': [
    [OK, { status: 'HEALTHY' }],
    [OK, undefined],
    [WAITS, { status: 'ACTION_REQUIRED' }],
    [FAILED, { status: 'ERROR' }],
  ],
  'Upstream.gloo.solo.io': GLOO,
  'VirtualService.gateway.solo.io': GLOO,
  'HTTPProxy.projectcontour.io': [
    [OK, { currentStatus: 'valid', ...is('Valid=True') }],
    [WAITS, undefined],
    [WAITS, { currentStatus: 'NotReconciled', description: 'Waiting for controller' }],
    [
      WAITS,
      { currentStatus: 'orphaned', ...is(['Valid=False', { errors: [{ reason: 'Orphaned', message: 'no root' }] }]) },
    ],
  ],
  'ManagedCertificate.networking.gke.io': [
    [OK, { certificateStatus: 'Provisioning', domainStatus: [{ status: 'FailedNotVisible' }] }],
    [OK, { certificateStatus: 'Active' }],
    [WAITS, { certificateStatus: 'ProvisioningFailedPermanently' }],
  ],
  'CronWorkflow.argoproj.io': [
    [OK, undefined],
    [OK, { phase: 'Active', conditions: null }],
    [OK, is('SubmissionError=True')],
    [OK, is('SpecError=True')],
  ],
  'ConstraintTemplate.templates.gatekeeper.sh': [
    [OK, { created: true, byPod: [{ id: 'audit' }] }],
    [WAITS, undefined],
    [WAITS, { created: true, byPod: [{ errors: [{ message: 'rego_parse_error' }] }] }],
  ],
  'Certificate.cert-manager.io': [
    [WAITS, is(['Ready=False', { observedGeneration: 2 }], ['Issuing=False/Failed', { observedGeneration: 1 }])],
    [OK, is('Ready=True', 'Issuing=True/Renewing')],
    [OK, is('Ready=True', 'Issuing=False/Failed')],
    [WAITS, undefined],
    [WAITS, is('Ready=False/DoesNotExist', 'Issuing=True/DoesNotExist')],
    [FAILED, is('Ready=False/DoesNotExist', 'Issuing=False/Failed/the order is invalid')],
  ],
  'Rollout.argoproj.io': [
    [OK, { ...seen, phase: 'Healthy' }],
    [OK, { observedGeneration: '7c9f5d', ...is('Progressing=True/NewReplicaSetAvailable') }],
    [OK, { observedGeneration: '5674896785', phase: 'Healthy' }],
    [OK, ...pausedAt({})],
    [OK, previewed, { strategy: { blueGreen: { autoPromotionEnabled: false } } }],
    [WAITS, previewed, { strategy: { blueGreen: { autoPromotionSeconds: 30 } } }],
    [WAITS, ...pausedAt({ duration: '1m' })],
    [WAITS, { ...seen, phase: 'Paused', pauseConditions: [{ reason: 'InconclusiveAnalysisRun' }] }],
    [WAITS, { ...seen, phase: 'Progressing', ...is('Available=True') }],
    [WAITS, { observedGeneration: '1', phase: 'Healthy' }],
    [WAITS, { observedGeneration: '1', phase: 'Degraded' }],
    [
      WAITS,
      { ...seen, phase: 'Healthy', workloadObservedGeneration: '4' },
      {},
      { annotations: { 'rollout.argoproj.io/workload-generation': '5' } },
    ],
    [OK, { ...seen, phase: 'Paused', ...is('Healthy=False/RolloutHealthy') }, { paused: true }],
    [WAITS, { ...seen, phase: 'Degraded', message: 'InvalidSpec: AnalysisTemplate "smoke" not found' }],
    [FAILED, { ...seen, phase: 'Degraded' }, { paused: true }],
    [FAILED, { ...seen, phase: 'Degraded', ...is('Available=True', 'Healthy=False') }],
  ],
  ...each(
    'argoproj.io',
    ['AnalysisRun', 'Experiment'],
    [...phases(OK, 'Successful'), ...phases(WAITS, 'Running', 'Inconclusive'), ...phases(FAILED, 'Failed', 'Error')],
  ),
  'Workflow.argoproj.io': [...phases(OK, 'Succeeded'), ...phases(WAITS, 'Running'), ...phases(FAILED, 'Error')],
  'Application.argoproj.io': [
    [OK, { health: { status: 'Healthy' } }, automated],
    [OK, { health: { status: 'Missing' } }],
    [WAITS, { health: { status: 'Missing' } }, automated],
    [WAITS, { health: { status: 'Degraded' } }],
    [WAITS, { health: { status: 'Healthy' }, conditions: [{ type: 'ComparisonError', message: 'no such path' }] }],
  ],
  'Canary.flagger.app': [
    ...phases(OK, 'Initialized', 'Succeeded', 'WaitingPromotion'),
    ...phases(WAITS, 'Promoting'),
    ...phases(FAILED, 'Failed'),
  ],
  ...each(
    'tekton.dev',
    ['PipelineRun', 'TaskRun'],
    [
      [OK, is('Succeeded=True')],
      [OK, is('Succeeded=Unknown'), { status: 'PipelineRunPending' }],
      [WAITS, is('Succeeded=Unknown/Running')],
      [FAILED, is('Succeeded=False/Failed')],
    ],
  ),
  'Subscription.operators.coreos.com': [
    [OK, { installedCSV: 'a.v1', ...is('CatalogSourcesUnhealthy=True') }],
    [OK, { installedCSV: 'a.v1', state: 'UpgradePending', ...is('InstallPlanPending=True/RequiresApproval') }],
    [WAITS, is('CatalogSourcesUnhealthy=False')],
    [WAITS, { installedCSV: 'a.v1', ...is('ResolutionFailed=True/ConstraintsNotSatisfiable') }],
    [FAILED, is('InstallPlanFailed=True/InstallComponentFailed')],
  ],
  'CatalogSource.operators.coreos.com': [
    [OK, { connectionState: { lastObservedState: 'READY' } }],
    [WAITS, { connectionState: { lastObservedState: 'TRANSIENT_FAILURE' } }],
  ],
  'DeploymentConfig.apps.openshift.io': [
    [OK, { availableReplicas: 2, ...is('Progressing=True/NewReplicationControllerAvailable') }, { replicas: 2 }],
    [OK, is('Available=False'), { replicas: 0 }],
    [WAITS, { availableReplicas: 2, ...is('Available=True', 'Progressing=True/ReplicationControllerUpdated') }],
    [FAILED, is('Available=True', 'Progressing=False/ProgressDeadlineExceeded')],
  ],
  'Service.serving.knative.dev': [
    [OK, is('Ready=True')],
    [WAITS, is('Ready=Unknown/RevisionMissing')],
    [FAILED, is('ConfigurationsReady=False/RevisionFailed', 'Ready=False/RevisionMissing')],
  ],
  'InferenceService.serving.kserve.io': [
    [OK, is('Ready=True')],
    [WAITS, is('Ready=False')],
    [FAILED, { ...is('Ready=True'), modelStatus: { transitionStatus: 'BlockedByFailedLoad' } }],
  ],
  'ScaledObject.keda.sh': [
    [OK, is('Ready=True', 'Active=False', 'Fallback=False')],
    [OK, is('Ready=Unknown', 'Paused=True')],
    [WAITS, is('Ready=False/ScaledObjectCheckFailed')],
    [WAITS, is('Ready=True', 'Fallback=True/FallbackExists')],
  ],
  'VirtualMachine.kubevirt.io': [
    [OK, { printableStatus: 'Running' }],
    [OK, { printableStatus: 'Stopped', ...is('Ready=False/VMINotExists') }, { runStrategy: 'Halted' }],
    [WAITS, { printableStatus: 'Stopped' }, { runStrategy: 'Always' }],
    [WAITS, { printableStatus: 'ErrorUnschedulable', ...is('Ready=False') }],
  ],
  'SparkApplication.sparkoperator.k8s.io': [
    [OK, { applicationState: { state: 'RUNNING' } }],
    [WAITS, { applicationState: { state: 'SUBMITTED' } }],
    [FAILED, { applicationState: { state: 'FAILED', errorMessage: 'the driver ended with 1' } }],
  ],
  'FlinkDeployment.flink.apache.org': [
    [OK, { lifecycleState: 'STABLE', jobManagerDeploymentStatus: 'READY' }],
    [OK, { lifecycleState: 'SUSPENDED', jobManagerDeploymentStatus: 'MISSING' }],
    [WAITS, { lifecycleState: 'DEPLOYED', jobManagerDeploymentStatus: 'READY' }],
    [FAILED, { lifecycleState: 'ROLLED_BACK' }],
  ],
  'OpenTelemetryCollector.opentelemetry.io': [
    [OK, { scale: { statusReplicas: '2/2' } }],
    [OK, {}, { mode: 'sidecar' }],
    [OK, { version: '0.70.0' }],
    [WAITS, { scale: { statusReplicas: '1/2' } }],
  ],
  'Cluster.postgresql.cnpg.io': [
    ...phases(OK, 'Cluster in healthy state', 'Waiting for user action'),
    [OK, is('Ready=False'), {}, { annotations: { 'cnpg.io/hibernation': 'on' } }],
    ...phases(WAITS, 'Setting up primary', 'Failing over'),
    ...phases(FAILED, 'Cluster is unrecoverable and needs manual intervention'),
  ],
  'Backup.postgresql.cnpg.io': [...phases(OK, 'completed'), ...phases(WAITS, 'running'), ...phases(FAILED, 'failed')],
  ...each(
    'k8s.mariadb.com',
    ['Backup', 'PhysicalBackup', 'SqlJob'],
    [
      [OK, is('Complete=True/JobComplete')],
      [OK, is('Complete=False/CronJobScheduled'), { schedule: { cron: '0 3 * * *' } }],
      [WAITS, is('Complete=False/JobRunning')],
      [FAILED, is('Complete=True/JobFailed')],
    ],
  ),
  'CephCluster.ceph.rook.io': [
    [OK, { phase: 'Ready', ceph: { health: 'HEALTH_WARN' } }],
    [WAITS, { phase: 'Ready', ceph: { health: 'HEALTH_ERR', details: { OSD_FULL: {} } } }],
    ...phases(WAITS, 'Progressing'),
  ],
  'Beat.beat.k8s.elastic.co': ECK,
  'Agent.agent.k8s.elastic.co': ECK,
  'Logstash.logstash.k8s.elastic.co': ECK,
  'Tenant.minio.min.io': [
    [OK, { currentState: 'Initialized', healthStatus: 'green' }],
    [WAITS, { currentState: 'Initialized', healthStatus: 'red' }],
    [WAITS, { currentState: 'Tenant credentials are not set properly' }],
  ],
  'Volume.longhorn.io': [
    [OK, { state: 'attached', robustness: 'degraded' }],
    [OK, { state: 'detached', robustness: 'unknown' }],
    [WAITS, { state: 'attaching', robustness: 'unknown' }],
    [WAITS, { state: 'detached', robustness: 'faulted' }],
  ],
  'VolumeSnapshot.snapshot.storage.k8s.io': [
    [OK, { readyToUse: true }],
    [WAITS, { readyToUse: false }],
    [WAITS, { error: { message: 'no such claim' } }],
  ],
  'DataVolume.cdi.kubevirt.io': [
    [OK, { phase: 'WaitForFirstConsumer', ...is('Ready=False') }],
    ...phases(WAITS, 'ImportScheduled'),
    ...phases(FAILED, 'Failed'),
  ],
  ...each(
    'velero.io',
    ['Backup', 'Restore'],
    [
      ...phases(OK, 'Completed'),
      ...phases(WAITS, 'New', 'FinalizingPartiallyFailed'),
      ...phases(FAILED, 'PartiallyFailed'),
    ],
  ),
  'SealedSecret.bitnami.com': [
    [OK, is('Synced=True')],
    [OK, undefined],
    [WAITS, is('Synced=False//it already exists and is not managed by SealedSecret')],
    [FAILED, is('Synced=False//no key could decrypt secret')],
  ],
  'Object.kubernetes.crossplane.io': MANAGED,
  'Bucket.s3.aws.upbound.io': MANAGED,
  'ProviderConfig.aws.upbound.io': [
    [OK, undefined],
    [OK, { users: 3 }],
  ],
  'CompositeResourceDefinition.apiextensions.crossplane.io': [
    [OK, is('Established=True')],
    [WAITS, is('Established=False')],
  ],
  ...each(
    'pkg.crossplane.io',
    ['Provider', 'Function', 'Configuration'],
    [
      [OK, is('Installed=True', 'Healthy=True')],
      [WAITS, is('Installed=True')],
      [WAITS, is('Installed=True', 'Healthy=False/UnhealthyPackageRevision')],
    ],
  ),
  'Queue.sqs.services.k8s.aws': [
    [OK, is('ACK.ResourceSynced=True')],
    [WAITS, is('ACK.ResourceSynced=Unknown', 'ACK.Recoverable=True//access denied')],
    [FAILED, is('ACK.ResourceSynced=False', 'ACK.Terminal=True//the name is too long')],
  ],
};

const BY_READY: Case[] = [
  [WAITS, undefined],
  [WAITS, { conditions: [] }],
  [OK, is('Ready=True')],
  [WAITS, is('Ready=False/Failed')],
  [WAITS, is('Ready=Unknown')],
];

/** The kinds that need no rule of their own. */
export const CONVENTIONAL: Record<string, Case[]> = {
  'GatewayClass.gateway.networking.k8s.io': [
    [OK, is('Accepted=True')],
    [WAITS, is('Accepted=Unknown/Pending')],
    [FAILED, is('Accepted=False/InvalidParameters')],
  ],
  'BackendTLSPolicy.gateway.networking.k8s.io': [
    [OK, { ancestors: [accepted] }],
    [WAITS, { ancestors: [is('Accepted=False/TargetNotFound')] }],
    [WAITS, { ancestors: [accepted, is('Accepted=False/Conflicted')] }],
    [FAILED, { ancestors: [accepted, is('Accepted=False/Invalid')] }],
  ],
  'Route.route.openshift.io': [
    [OK, { ingress: [is('Admitted=True')] }],
    [WAITS, { ingress: [is('Admitted=False/HostAlreadyClaimed')] }],
    [FAILED, { ingress: [is('Admitted=False/ExtendedValidationFailed')] }],
  ],
  'ClusterIssuer.cert-manager.io': BY_READY,
  'SecretStore.external-secrets.io': [
    ...BY_READY,
    [WAITS, is('Ready=False/InvalidProviderConfig/unable to create client')],
    [WAITS, is('Ready=False/ValidationFailed')],
  ],
  'ExternalSecret.external-secrets.io': [...BY_READY, [WAITS, is('Ready=False/SecretSyncedError')]],
  'ScaledJob.keda.sh': [...BY_READY, [OK, is('Ready=True', 'Active=False')]],
  'MariaDB.k8s.mariadb.com': BY_READY,
  'NodePool.karpenter.sh': [...BY_READY, [OK, is('Ready=True', 'NodeRegistrationHealthy=Unknown')]],
  'SQLInstance.sql.cnrm.cloud.google.com': [...BY_READY, [WAITS, is('Ready=False/DependencyInvalid')]],
  'Prometheus.monitoring.coreos.com': [
    [OK, is('Available=True', 'Reconciled=True')],
    [WAITS, is('Available=Degraded/SomePodsNotReady', 'Reconciled=True')],
    [FAILED, is('Available=True', 'Reconciled=False/ReconciliationFailed/the retention is no duration')],
  ],
  'ServiceMonitor.monitoring.coreos.com': [
    [OK, undefined],
    [FAILED, { bindings: [is('Accepted=False/InvalidConfiguration')] }],
  ],
  'Kustomization.kustomize.toolkit.fluxcd.io': [
    [OK, { observedGeneration: -1 }, { suspend: true }],
    [WAITS, { observedGeneration: -1, ...is('Ready=False/DependencyNotReady') }],
    [WAITS, is('Ready=False/BuildFailed', 'Reconciling=True/ProgressingWithRetry')],
  ],
  'HelmRelease.helm.toolkit.fluxcd.io': [
    [OK, is('Ready=True', 'Released=True')],
    [FAILED, is('Ready=False/UpgradeFailed', 'Stalled=True/RetriesExceeded')],
  ],
  'ApplicationSet.argoproj.io': [
    [OK, is('ErrorOccurred=False', 'ResourcesUpToDate=True')],
    [WAITS, is('ErrorOccurred=True', 'ResourcesUpToDate=False')],
  ],
  ...each(
    'kafka.strimzi.io',
    ['Kafka', 'KafkaTopic'],
    [
      [OK, is('Warning=True/UnknownFields', 'Ready=True')],
      [OK, is('ReconciliationPaused=True')],
      [WAITS, is('NotReady=True/Creating')],
      [FAILED, is('NotReady=True/InvalidResourceException')],
    ],
  ),
  'Cluster.cluster.x-k8s.io': [
    ...phases(OK, 'Provisioned'),
    ...phases(WAITS, 'Provisioning'),
    ...phases(FAILED, 'Failed'),
  ],
  'Machine.cluster.x-k8s.io': [
    ...phases(OK, 'Running'),
    [WAITS, { phase: 'Provisioned', ...is('Ready=False') }],
    ...phases(FAILED, 'Failed'),
  ],
  'MachineDeployment.cluster.x-k8s.io': [
    ...phases(OK, 'Running'),
    ...phases(WAITS, 'ScalingUp'),
    [WAITS, is('Available=True', 'RollingOut=True')],
  ],
  'Elasticsearch.elasticsearch.k8s.elastic.co': [
    [OK, { phase: 'Ready', health: 'yellow', ...is('ResourcesAwareManagement=False') }],
    [WAITS, { phase: 'Ready', health: 'red' }],
    ...phases(WAITS, 'ApplyingChanges', 'Stalled'),
    ...phases(FAILED, 'Invalid'),
  ],
  'RabbitmqCluster.rabbitmq.com': [
    [OK, is('AllReplicasReady=True', 'ClusterAvailable=True', 'NoWarnings=False', 'ReconcileSuccess=True')],
    [WAITS, is('AllReplicasReady=False', 'ClusterAvailable=True')],
  ],
  'ReplicationSource.volsync.backube': [
    [OK, is('Synchronizing=False/WaitingForSchedule')],
    [OK, is('Synchronizing=False/WaitingForManual')],
    [OK, is('Synchronizing=True/SyncInProgress')],
    [WAITS, is('Synchronizing=False/Error')],
  ],
  'Cluster.apps.kubeblocks.io': [...phases(OK, 'Running'), ...phases(WAITS, 'Abnormal')],
  'RayService.ray.io': [
    [OK, { serviceStatus: 'Running' }],
    [WAITS, { serviceStatus: 'WaitForServeDeploymentReady' }],
  ],
  'CassandraDatacenter.cassandra.datastax.com': [
    [OK, { cassandraOperatorProgress: 'Ready' }],
    [WAITS, { cassandraOperatorProgress: 'Updating' }],
  ],
  'CiliumLoadBalancerIPPool.cilium.io': [
    [OK, is('cilium.io/PoolConflict=False', 'cilium.io/IPsAvailable=Unknown/noreason/55')],
    [WAITS, is('cilium.io/PoolConflict=True/cidr_overlap')],
  ],
  'VerticalPodAutoscaler.autoscaling.k8s.io': [
    [OK, is('NoPodsMatched=True', 'RecommendationProvided=False/NoPodsMatched')],
  ],
  'K8sRequiredLabels.constraints.gatekeeper.sh': [[OK, { byPod: [{ enforcementPointsStatus: [{ state: 'error' }] }] }]],
  // These get no status, though other kinds of their groups do.
  'HelmRepository.source.toolkit.fluxcd.io': [[OK, {}, { type: 'oci' }]],
  'PrometheusRule.monitoring.coreos.com': [[OK, undefined]],
  'AppProject.argoproj.io': [[OK, undefined]],
  'TriggerAuthentication.keda.sh': [[OK, undefined]],
  'ServiceMapping.core.cnrm.cloud.google.com': [[OK, undefined]],
  'Database.postgresql.cnpg.io': [
    [OK, { applied: true }],
    [WAITS, { applied: false }],
  ],
  'BackupStorageLocation.velero.io': [...phases(OK, 'Available'), ...phases(WAITS, 'Unavailable')],
  'postgresql.acid.zalan.do': [
    [OK, { PostgresClusterStatus: 'Running' }],
    [WAITS, { PostgresClusterStatus: 'SyncFailed' }],
  ],
};
