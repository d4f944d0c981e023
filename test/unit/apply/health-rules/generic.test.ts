import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FINALIZER } from '../../../../src/api/marks.ts';
import { AWAITING_STATUS } from '../../../../src/apply/health/health.ts';
import { judge } from '../../../../src/apply/health/judge.ts';
import type { Health } from '../../../../src/apply/health/verdict.ts';
import { SEEDED } from '../objects.ts';
import { CATALOGUED } from './operators.ts';
import { custom, is } from './statuses.ts';

const WIDGET = 'Widget.example.com';
const UNSEEN = 'Progressing: its controller has not seen the latest change yet';
const old = { observedGeneration: 1 };
const [earlier, later] = ['2026-01-01T00:00:00Z', '2026-01-02T00:00:00Z'].map((it) => ({ lastTransitionTime: it })) as [
  object,
  object,
];

test.for<[object | undefined, string, spec?: object, metadata?: object]>([
  [undefined, 'Healthy'],
  [is('Ready=Unknown'), 'Progressing: Ready is Unknown'],
  [is('Ready=False/Disk/is full'), 'Progressing: Disk: is full'],
  [is('Ready=False/InvalidSpec/size is 0'), 'Failed: InvalidSpec: size is 0'],
  [is('Ready=False/InvalidSpec/the class is not found'), 'Progressing: InvalidSpec: the class is not found'],
  [is('Available=False'), 'Progressing: Available is False'],
  [is('Reconciling=True'), 'Progressing: Reconciling is True'],
  [is('Stalled=True//waiting'), 'Failed: Stalled is True: waiting'],
  [is('Failed=True'), 'Failed: Failed is True'],
  [is('ReconcileFailed=True'), 'Progressing: ReconcileFailed is True'],
  [is('Ready=True', 'Degraded=True'), 'Progressing: Degraded is True'],
  [is('Ready=True', 'Synced=False'), 'Progressing: Synced is False'],
  [is('Ready=True', 'Synced=False/ReconcileError/denied'), 'Failed: Synced is False: ReconcileError: denied'],
  [is('Ready=False/Creating', 'Synced=False/ReconcileError'), 'Progressing: Synced is False: ReconcileError'],
  [is('Available=True', 'Progressing=True/NewReplicaSetAvailable'), 'Healthy'],
  [is('Available=True', 'Progressing=True/Updating'), 'Progressing: Progressing is True: Updating'],
  [
    is('Available=True', 'Progressing=False/ProgressDeadlineExceeded'),
    'Failed: Progressing is False: ProgressDeadlineExceeded',
  ],
  [is('Complete=True/JobFailed'), 'Failed: Complete is True: JobFailed'],
  [is('StorageReady=False'), 'Progressing: StorageReady is False'],
  [is('CertificateError=True'), 'Progressing: CertificateError is True'],
  [is('Attached=False/AttachFailed'), 'Progressing: Attached is False: AttachFailed'],
  // Conditions that only inform.
  [is('Ready=True', 'StorageReady=False', 'Active=False'), 'Healthy'],
  [is('UpgradeAvailable=False', 'LastBackupSucceeded=False/BackupFailed', 'Drifted=False'), 'Healthy'],
  [is('TlsReady=False/Disabled', 'Degraded=False/NoErrors', 'Checked=False/NoErrors'), 'Healthy'],
  [is(['CacheReady=False', { severity: 'Info' }]), 'Healthy'],
  // Activities at rest.
  [is('Copying=False/WaitingForTrigger', 'ScalingUp=False/Pending', 'RepairInProgress=False/Waiting'), 'Healthy'],
  [is('Copying=False/CopyFailed'), 'Progressing: Copying is False: CopyFailed'],
  [is('Running=False/Pending'), 'Progressing: Running is False: Pending'],
  [is('NetworkingReady=False/Waiting'), 'Progressing: NetworkingReady is False: Waiting'],
  // Histories.
  [is(['Ready=True', later], ['Ready=False', earlier]), 'Healthy'],
  [is('Ready=True', 'Ready=False'), 'Progressing: Ready is False'],
  [is(['Failed=True', earlier], ['Running=True', later]), 'Healthy'],
  [is(['Running=True', earlier], ['Failed=True', later]), 'Failed: Failed is True'],
  [is(['Degraded=True', earlier], ['Ready=True', later]), 'Progressing: Degraded is True'],
  // Nested conditions.
  [{ ...is('Ready=True'), ancestors: [is('Accepted=False/Invalid')] }, 'Failed: Accepted is False: Invalid'],
  [{ members: [is('Ready=True'), is('Ready=False')] }, 'Progressing: Ready is False'],
  [{ ...is('Ready=True'), members: [is('Ready=False')] }, 'Healthy'],
  [{ history: [is('Failed=True')] }, 'Healthy'],
  // Phases and other fields.
  [{ phase: 'Running' }, 'Healthy'],
  [{ phase: 'Blooming' }, 'Healthy'],
  [{ phase: 'WaitForFirstConsumer' }, 'Healthy'],
  [{ state: 'attaching' }, 'Progressing: state: attaching'],
  [{ health: 'FAULTED' }, 'Progressing: health: FAULTED'],
  [{ state: 'NOT_READY' }, 'Progressing: state: NOT_READY'],
  [{ phase: 'Failed', message: 'no disk' }, 'Failed: phase: Failed: no disk'],
  [{ phase: 'Error', message: 'secret "a" not found' }, 'Progressing: phase: Error: secret "a" not found'],
  [{ phase: 'failure', ...is('Ready=True') }, 'Progressing: phase: failure'],
  [{ syncStatus: { state: 'Failed' } }, 'Progressing: state: Failed'],
  [{ phase: 'Ready', lastBackupStatus: 'Failed' }, 'Healthy'],
  [{ error: 'no route' }, 'Progressing: it reports an error: no route'],
  [{ ready: false }, 'Progressing: status.ready is false'],
  [{ readyReplicas: 1 }, 'Progressing: 1 of 2 replicas are ready', { replicas: 2 }],
  [{ replicas: 3, readyReplicas: 0 }, 'Progressing: 0 of 3 replicas are ready'],
  [{ lastOperationStatus: 'Failed' }, 'Progressing: lastOperationStatus: Failed'],
  // Generations.
  [{ ...old, ...is('Ready=True') }, UNSEEN],
  [{ observedGeneration: '1' }, UNSEEN],
  [{ observedGeneration: '0f3a' }, 'Healthy'],
  [{ observedGeneration: '8845768594' }, 'Healthy'],
  [is(['Ready=True', old]), UNSEEN],
  [is(['Ready=True', { observedGeneration: 0 }]), 'Healthy'],
  [is(['Stalled=True', old]), `${UNSEEN}; it last said: Stalled is True`],
  [{ ancestors: [is(['Accepted=True', old])] }, UNSEEN],
  [is(['Installed=True', old], ['Synced=True', { observedGeneration: 2 }]), 'Healthy'],
  // Objects that are at rest on purpose.
  [{ ...old, ...is('Ready=False') }, 'Healthy', { paused: true }],
  [is('Ready=False'), 'Healthy', {}, { annotations: { 'example.com/paused': 'true' } }],
  [is('Available=False'), 'Healthy', { replicas: 0 }],
  [is('Ready=False/ScaledToZero'), 'Healthy'],
  [{ phase: 'Suspended', ...is('Ready=False') }, 'Healthy'],
  // A pause hides no error.
  [is('Ready=False/BuildFailed'), 'Progressing: BuildFailed', { suspend: true }],
  [{ ...old, ...is('Stalled=True') }, 'Progressing: it is paused; it last said: Stalled is True', { suspend: true }],
  [{ phase: 'Failed' }, 'Failed: phase: Failed', { paused: true }],
  [is('Paused=True', 'Stalled=True'), 'Failed: Stalled is True'],
  [is('Available=False', 'Degraded=True'), 'Progressing: Degraded is True', { replicas: 0 }],
  [is('Ready=False/NotPaused', 'Paused=False'), 'Progressing: NotPaused'],
])('an unknown kind with the status %j is %s', async ([status, expected, spec, metadata]) => {
  const { state, message } = await judge(custom(WIDGET, status, spec, metadata));
  expect(message ? `${state}: ${message}` : state).toBe(
    expected === 'Healthy' ? expected : `${expected} (judged by the generic rule)`,
  );
});

test('only a custom object without a status is given a grace', async () => {
  const young = [custom(WIDGET), custom(WIDGET, { a: 1 }), custom('Ingress.networking.k8s.io')];
  const verdicts = await Promise.all(young.map((live) => judge(live, { expectsStatus: true })));
  expect(verdicts).toEqual([AWAITING_STATUS, { state: 'Healthy' }, { state: 'Healthy' }]);
});

test.for<[object | undefined, string]>([
  [undefined, 'Progressing'],
  [{ ...old, ...is('Ready=True') }, 'Progressing'],
  [{ observedGeneration: 2, ...is('Ready=False/Paused') }, 'Progressing'],
  [{ observedGeneration: 2, ...is('Ready=True'), phase: 'Pending' }, 'Healthy'],
])("a definition's instance with a value named paused and the status %j is %s", async ([status, state]) => {
  expect(await judge(custom(WIDGET, status, { paused: true }, { finalizers: [FINALIZER] }))).toMatchObject({ state });
});

const attached = { parentRefs: [{ name: 'edge' }] };

test.for<[string, object | undefined, Health['lacks']]>([
  ['HTTPRoute.gateway.networking.k8s.io', { parents: [] }, 'controller'],
  ['HTTPRoute.gateway.networking.k8s.io', { parents: [is('ResolvedRefs=False/BackendNotFound')] }, 'object'],
  ['KafkaTopic.kafka.strimzi.io', undefined, 'controller'],
  [WIDGET, { phase: 'Pending', message: 'the secret does not exist' }, 'object'],
  [WIDGET, is('Ready=False/DoesNotExist'), undefined],
  [WIDGET, { phase: 'Pending' }, undefined],
  ['VolumeSnapshot.snapshot.storage.k8s.io', { readyToUse: false }, undefined],
  ['Application.argoproj.io', { health: { status: 'Missing' } }, undefined],
])('a %s with the status %j lacks: %s', async ([kind, status, lacks]) => {
  const health = await judge(custom(kind, status, { ...attached, syncPolicy: { automated: {} } }));
  expect([health.state, health.lacks]).toEqual(['Progressing', lacks]);
});

test('any status gives a verdict, with a short message unless it is healthy', async () => {
  const junk = fc.jsonValue({ maxDepth: 2 });
  const text = fc.oneof(junk, fc.constantFrom('True', 'False', 'Ready', 'Failed', 'Synced', 'failed '.repeat(999)));
  const conditions = fc.oneof(junk, fc.array(fc.record({ type: text, status: text, reason: text, message: text })));
  const parents = fc.oneof(junk, fc.array(fc.record({ conditions })));
  const status = fc.oneof(junk, fc.record({ observedGeneration: junk, phase: text, conditions, parents }));
  const kind = fc.oneof(fc.constant(WIDGET), fc.constantFrom(...Object.keys(CATALOGUED)));
  await fc.assert(
    fc.asyncProperty(kind, status, async (kindKey, reported) => {
      const { state, message = '', isUnjudged } = await judge(custom(kindKey, reported));
      expect(isUnjudged).toBeUndefined();
      expect(`${state} ${message}`).toMatch(/^(Healthy |(Progressing|Failed) .{1,800} \(judged by .*\))$/);
    }),
    SEEDED,
  );
});
