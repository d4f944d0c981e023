import { expect, test } from 'vitest';
import type { KubeObject, ObjectMeta } from '../../../src/api/object.ts';
import { cannotStart, explainPods, podSelectorOf, podProblem } from '../../../src/apply/health/pods.ts';
import { object } from './objects.ts';

const waiting = (reason: string, message?: string): object => ({
  name: 'app',
  state: { waiting: { reason, message } },
});
const killed = { terminated: { reason: 'OOMKilled', exitCode: 137, message: 'its own output' } };

test.each<[object, string | undefined]>([
  [
    { containerStatuses: [waiting('ImagePullBackOff', 'no such tag')] },
    'container app: ImagePullBackOff (no such tag)',
  ],
  [
    { containerStatuses: [{ ...waiting('CrashLoopBackOff', 'back-off 10s'), lastState: killed }] },
    'container app: CrashLoopBackOff (OOMKilled, exit code 137)',
  ],
  [
    { initContainerStatuses: [{ name: 'init', state: killed }], containerStatuses: [waiting('PodInitializing')] },
    'container init: OOMKilled, exit code 137',
  ],
  [{ initContainerStatuses: [{ name: 'init', state: { terminated: { exitCode: 0 } } }] }, undefined],
  [{ containerStatuses: [waiting('ContainerCreating')] }, undefined],
  [
    { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no node' }] },
    'Unschedulable: no node',
  ],
  [
    { phase: 'Running', conditions: [{ type: 'Ready', status: 'False', reason: 'ContainersNotReady' }] },
    'ContainersNotReady',
  ],
])('the pod status %j is explained as %s', (status, problem) => {
  expect(podProblem(object('Pod', {}, { status }))).toBe(problem);
});

test('the newest pod with a problem explains a workload, unless it is terminating', () => {
  const pod = (name: string, day: number, reason?: string, more?: Partial<ObjectMeta>): KubeObject =>
    object('Pod', { name, creationTimestamp: `2026-01-0${day}`, ...more }, { status: { reason } });
  const pods = [
    pod('z', 1, 'Old'),
    pod('a', 2, 'New'),
    pod('b', 3),
    pod('c', 4, 'Leaving', { deletionTimestamp: 'now' }),
  ];
  expect(explainPods(pods)).toBe('pod a: New');
  expect(explainPods([pod('b', 3)])).toBeUndefined();
});

const matchExpressions = [
  { key: 'a', operator: 'In', values: ['1', '2'] },
  { key: 'b', operator: 'NotIn', values: ['3'] },
  { key: 'c', operator: 'Exists' },
  { key: 'd', operator: 'DoesNotExist' },
];
const matchLabels = { app: 'web' };

test.each<[string, object, string | undefined]>([
  ['Deployment', { selector: { matchLabels, matchExpressions } }, 'app=web,a in (1,2),b notin (3),c,!d'],
  ['Deployment', { replicas: 0, selector: { matchLabels } }, undefined],
  ['Job', { selector: {} }, undefined],
  ['Widget', { selector: { matchLabels } }, undefined],
])('the pods of a %s with %j are selected by %s', (kind, spec, selector) => {
  expect(podSelectorOf(object(kind, {}, { spec }))).toBe(selector);
});

const stuck = (reason: string): unknown => ({ state: { waiting: { reason } } });

test.for<[string, containers: unknown[], init: unknown[], expected: boolean]>([
  ['a pod that is Pending', [], [], false],
  ['a pod that is pulling its image', [stuck('ContainerCreating')], [], false],
  ['a pod that crashes and is restarted', [stuck('CrashLoopBackOff')], [], false],
  ['a bad image', [stuck('ImagePullBackOff')], [], true],
  ['a missing Secret', [stuck('CreateContainerConfigError')], [], true],
  ['a bad image of an init container', [stuck('PodInitializing')], [stuck('ErrImagePull')], true],
  ['a bad image beside a container that runs', [stuck('ErrImagePull'), { state: { running: {} } }], [], false],
])('whether %s cannot start', ([, containerStatuses, initContainerStatuses, expected]) => {
  expect(cannotStart(object('Pod', {}, { status: { containerStatuses, initContainerStatuses } }))).toBe(expected);
});
