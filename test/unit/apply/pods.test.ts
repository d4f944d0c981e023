import { expect, test } from 'vitest';
import { cannotStart, isAvailableOnStart, isPodOf, podSelectorOf } from '../../../src/apply/health/pods.ts';
import { object } from './objects.ts';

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
  ['ReplicationController', { selector: matchLabels }, 'app=web'],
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

test.for([
  ['Deployment', 'web-5d9', 'other', true],
  ['Deployment', 'web-canary-5d9', 'other', false],
  ['StatefulSet', 'web', 'own', true],
  ['StatefulSet', 'web', 'other', false],
] as const)('whether the %s web has a pod whose owner is %s with the UID %s', ([kind, name, uid, expected]) => {
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'Any', name, uid }];
  const pod = object('Pod', { labels: { 'pod-template-hash': '5d9' }, ownerReferences });
  expect(isPodOf(object(kind, { uid: 'own' }), pod)).toBe(expected);
});

test.for<[string, pod: object, spec: object, expected: boolean]>([
  ['no probe', { containers: [{}] }, {}, true],
  ['a container with no probe', { containers: [{ readinessProbe: {} }, { livenessProbe: {} }] }, {}, true],
  ['probes', { containers: [{ readinessProbe: {} }, { startupProbe: {} }] }, {}, false],
  ['minReadySeconds', { containers: [{}] }, { minReadySeconds: 1 }, false],
  ['no replicas', { containers: [{}] }, { replicas: 0 }, false],
])('whether a workload with %s is available as soon as it starts', ([, pod, spec, expected]) => {
  const content = { spec: { selector: { matchLabels }, template: { spec: pod }, ...spec } };
  expect(isAvailableOnStart(object('Deployment', {}, content))).toBe(expected);
});
