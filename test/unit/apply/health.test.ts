import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { builtInHealth, preemptingHealth } from '../../../src/apply/health/health.ts';
import { object, SEEDED } from './objects.ts';

const is = (type: string, status = 'True', more: object = {}): object => ({ conditions: [{ type, status, ...more }] });
const seen = { observedGeneration: 2 };
const rolled = { ...seen, replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2 };
const daemons = { ...seen, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2 };
const two = { replicas: 2 };
const onDelete = { ...two, updateStrategy: { type: 'OnDelete' } };
const deadline = is('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' });
const UNSEEN = 'Progressing: its controller has not seen the latest change yet';

function verdict(live: KubeObject): string {
  const { state, message } = builtInHealth(live);
  return message === undefined ? state : `${state}: ${message}`;
}

test.each<[string, object, object, string]>([
  ['Deployment', two, rolled, 'Healthy'],
  ['Deployment', { replicas: 0 }, seen, 'Healthy'],
  ['Deployment', { replicas: 0 }, {}, UNSEEN],
  ['Deployment', {}, seen, 'Progressing: 0 of 1 pods are up to date'],
  ['Deployment', two, { ...rolled, availableReplicas: 1 }, 'Progressing: 1 of 2 pods are available'],
  ['Deployment', two, { ...rolled, replicas: 3 }, 'Progressing: old pods still to stop: 1'],
  [
    'Deployment',
    two,
    { ...rolled, replicas: 3, unavailableReplicas: 1 },
    'Progressing: its new pods are not available yet',
  ],
  ['Deployment', { ...two, paused: true }, seen, 'Healthy'],
  ['Deployment', { ...two, paused: true }, { ...rolled, ...deadline, replicas: 3, updatedReplicas: 1 }, 'Healthy'],
  [
    'Deployment',
    { ...two, paused: true },
    { ...rolled, availableReplicas: 0 },
    'Progressing: 0 of 2 pods are available',
  ],
  [
    'StatefulSet',
    { ...two, minReadySeconds: 9 },
    { ...rolled, availableReplicas: 1 },
    'Progressing: 1 of 2 pods are available',
  ],
  [
    'Pod',
    {},
    { phase: 'Running', ...is('Ready', 'False', { reason: 'PodCompleted' }) },
    'Progressing: it is finishing',
  ],
  ['Deployment', two, { ...rolled, ...deadline }, 'Failed: ProgressDeadlineExceeded'],
  ['Deployment', two, { ...rolled, ...deadline, observedGeneration: 1 }, UNSEEN],
  ['Deployment', two, { ...seen, ...is('ReplicaFailure', 'True', { message: 'quota' }) }, 'Progressing: quota'],
  ['StatefulSet', two, rolled, 'Healthy'],
  ['StatefulSet', two, { ...rolled, readyReplicas: 1 }, 'Progressing: 1 of 2 pods are ready'],
  ['StatefulSet', two, { ...rolled, updatedReplicas: 1 }, 'Progressing: 1 of 2 pods are up to date'],
  [
    'StatefulSet',
    { ...two, updateStrategy: { rollingUpdate: { partition: 1 } } },
    { ...rolled, updatedReplicas: 1 },
    'Healthy',
  ],
  ['StatefulSet', onDelete, { ...rolled, updatedReplicas: 0 }, 'Healthy'],
  ['DaemonSet', {}, daemons, 'Healthy'],
  ['DaemonSet', {}, { desiredNumberScheduled: 0 }, UNSEEN],
  ['DaemonSet', {}, { ...daemons, updatedNumberScheduled: 1 }, 'Progressing: 1 of 2 pods are up to date'],
  [
    'DaemonSet',
    onDelete,
    { ...daemons, updatedNumberScheduled: 0, numberAvailable: 1 },
    'Progressing: 1 of 2 pods are available',
  ],
  ['ReplicaSet', two, rolled, 'Healthy'],
  ['ReplicationController', two, seen, 'Progressing: 0 of 2 pods are available'],
  ['Job', {}, { active: 1 }, 'Progressing: it has not finished'],
  ['Job', {}, is('Complete'), 'Healthy'],
  ['Job', { suspend: true }, {}, 'Healthy'],
  [
    'Job',
    {},
    is('Failed', 'True', { reason: 'BackoffLimitExceeded', message: 'often' }),
    'Failed: BackoffLimitExceeded: often',
  ],
  ['Pod', {}, {}, 'Progressing: it is Pending and not ready'],
  ['Pod', {}, { phase: 'Running', ...is('Ready') }, 'Healthy'],
  ['Pod', {}, { phase: 'Succeeded', ...is('Ready', 'False') }, 'Healthy'],
  ['Pod', {}, { phase: 'Failed', reason: 'Evicted' }, 'Failed: Evicted'],
  ['Service', {}, {}, 'Healthy'],
  ['Service', { type: 'LoadBalancer' }, { loadBalancer: {} }, 'Progressing: its load balancer has no address yet'],
  ['Service', { type: 'LoadBalancer' }, { loadBalancer: { ingress: [{ hostname: 'a' }] } }, 'Healthy'],
  ['PersistentVolumeClaim', {}, { phase: 'Bound' }, 'Healthy'],
  ['PersistentVolumeClaim', {}, { phase: 'Pending' }, 'Progressing: it is not bound to a volume'],
  ['PersistentVolumeClaim', {}, { phase: 'Lost' }, 'Failed: its volume is lost'],
  ['CustomResourceDefinition', {}, is('Established'), 'Healthy'],
  ['CustomResourceDefinition', {}, {}, 'Progressing: it is not Established yet'],
  ['CustomResourceDefinition', {}, is('NamesAccepted', 'False', { reason: 'KindConflict' }), 'Failed: KindConflict'],
  ['APIService', {}, is('Available', 'False', { reason: 'MissingEndpoints' }), 'Progressing: MissingEndpoints'],
  ['HorizontalPodAutoscaler', {}, { observedGeneration: 1 }, 'Healthy'],
  ['App', {}, {}, UNSEEN],
  ['App', {}, { ...seen, ...is('Ready') }, 'Healthy'],
])('a %s with the spec %j and the status %j is %s', (kind, spec, status, expected) => {
  expect(verdict(object(kind, { generation: 2 }, { spec, status }))).toBe(expected);
});

test('an object on its way out is named with its finalizer, whatever its rule', () => {
  const leaving = object('ConfigMap', { deletionTimestamp: 'now', finalizers: ['example.com/hold'] });
  expect(verdict(leaving)).toBe('Progressing: it is being deleted, and waits for the finalizer example.com/hold');
  expect(preemptingHealth(leaving)?.state).toBe('Progressing');
  expect(preemptingHealth(object('Widget', { generation: 2 }, { status: seen }))).toBeUndefined();
});

test('a finished Job keeps its result while its TTL removes it', () => {
  const expiring = (status: object): KubeObject =>
    object('Job', { deletionTimestamp: 'now' }, { spec: { ttlSecondsAfterFinished: 0 }, status });
  expect([is('Complete'), is('Failed'), {}].map(expiring).map(verdict)).toEqual([
    'Healthy',
    'Failed: Failed is True',
    'Progressing: it is being deleted',
  ]);
});

test('any status gives a verdict, with a message unless it is healthy', () => {
  const kind = fc.constantFrom('Deployment', 'StatefulSet', 'Job', 'Pod', 'Service', 'CustomResourceDefinition', 'App');
  const junk = fc.jsonValue({ maxDepth: 2 });
  const condition = fc.record({
    type: fc.constantFrom('Ready', 'Failed', 'Stalled'),
    status: fc.oneof(fc.constant('True'), junk),
    reason: junk,
  });
  const status = fc.record({
    observedGeneration: junk,
    phase: junk,
    containerStatuses: junk,
    conditions: fc.oneof(junk, fc.array(condition)),
  });
  fc.assert(
    fc.property(kind, junk, fc.oneof(junk, status), (name, spec, reported) => {
      expect(verdict(object(name, {}, { spec, status: reported }))).toMatch(/^(Healthy$|(Progressing|Failed): .)/s);
    }),
    SEEDED,
  );
});
