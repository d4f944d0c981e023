import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject, ObjectMeta } from '../../../src/api/object.ts';
import {
  causeOf,
  distinctTroubles,
  explainedByEvents,
  fatalProbeOf,
  hasCause,
  nextLog,
  refusalIn,
  suspectOf,
} from '../../../src/apply/health/causes.ts';
import type { ShownLog } from '../../../src/apply/health/causes.ts';
import { isContainerOutput, tailOf } from '../../../src/apply/health/log-tail.ts';
import { describeTrouble, recoveryDueAt, troubleOf, type Trouble } from '../../../src/apply/health/pod-trouble.ts';
import { hasEnded } from '../../../src/apply/health/pods.ts';
import { redactor } from '../../../src/apply/redact.ts';
import { mayHaveFormerValue } from '../../../src/apply/redact/container-output.ts';
import { secretsUsedBy } from '../../../src/apply/redact/foreign-text.ts';
import { object, SEEDED } from './objects.ts';

const NOW = Date.parse('2026-01-01T12:00:00Z');
const ago = (seconds: number): string => new Date(NOW - seconds * 1000).toISOString();
const waiting = (reason: string, message?: string): JsonMap => ({ waiting: { reason, message } });
const running = (seconds: number): JsonMap => ({ running: { startedAt: ago(seconds) } });
const exit = (exitCode: number, reason = 'Error', seconds = 1): JsonMap => ({
  terminated: { exitCode, reason, message: 'its message', startedAt: ago(900 + seconds), finishedAt: ago(900) },
});
const main = (state: JsonMap, lastState?: JsonMap, ready = false): JsonMap => ({
  containerStatuses: [{ name: 'app', state, lastState, ready }],
});
const init = (state: JsonMap, lastState?: JsonMap): JsonMap => ({
  initContainerStatuses: [{ name: 'init', state, lastState }],
});
const unscheduled = (reasons: string): JsonMap => {
  const message = `0/7 nodes are available: ${reasons}. preemption: 0/7 nodes are available: 7 No victims.`;
  return { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }] };
};
const WITHHELD = '[redacted], since the pod uses a Secret that is missing or may have changed';
const NO_CLAIM = '0/1 nodes are available: persistentvolumeclaim "nope" not found. not found';
const NEVER = { restartPolicy: 'Never' };
const SIDECAR = { initContainers: [{ name: 'init', restartPolicy: 'Always' }] };
const LOOP = 'container app: CrashLoopBackOff (Error, exit code 1)';
const CRASHING = main(waiting('CrashLoopBackOff', 'back-off 10s'), exit(1));
/** Each state that the kubelet reports of one crash loop. */
const CYCLE = [main(exit(1)), main(running(1), exit(1)), main(running(1), exit(1), true), CRASHING];

function pod(status: JsonMap, spec: JsonMap = {}, metadata: Partial<ObjectMeta> = {}): KubeObject {
  return object('Pod', metadata, { spec, status: { phase: 'Running', ...status } });
}

function trouble(status: JsonMap): Trouble {
  return troubleOf(pod(status), NOW) ?? expect.unreachable('the pod has no trouble');
}

test.for<[string, status: JsonMap, expected: string | undefined, spec?: JsonMap]>([
  ['was killed for memory', main(exit(137, 'OOMKilled')), 'container app: CrashLoopBackOff (OOMKilled, exit code 137)'],
  ['keeps ending', main(exit(0, 'Completed')), 'container app: CrashLoopBackOff (Completed, exit code 0)'],
  ['has completed', main(exit(0, 'Completed')), undefined, NEVER],
  ['has failed', main(exit(2)), 'container app: Error, exit code 2', NEVER],
  [
    'has no such command',
    main(waiting('RunContainerError', 'id 4f2'), exit(128, 'StartError')),
    'container app: CrashLoopBackOff (StartError, exit code 128): its message',
  ],
  ['has outlived its last run', main(running(13), exit(1), true), undefined],
  ['is ready after a rare crash', main(running(1), exit(1, 'Error', 600), true), undefined],
  ['was lost in a reboot', main(exit(255, 'Unknown', 600)), undefined],
  ['starts after a reboot', main(running(1), exit(255, 'Unknown', 600)), 'container app is not ready'],
  ['ended in a reboot', main(exit(255, 'Unknown')), 'container app: Unknown, exit code 255', NEVER],
  ['crashed long ago and is not ready', main(running(800), exit(1)), 'container app is not ready'],
  [
    'lacks a Secret',
    main(waiting('CreateContainerConfigError', 'secret "db" not found')),
    'container app: CreateContainerConfigError: secret "db" not found',
  ],
  [
    'has a crashing init container',
    { ...init(exit(1)), ...main(waiting('PodInitializing')) },
    'init container init: CrashLoopBackOff (Error, exit code 1)',
  ],
  ['has an init container at work', init(running(5)), 'init container init has not finished'],
  ['has an init container that succeeded at last', init(exit(0, 'Completed'), exit(1)), undefined],
  [
    'has a sidecar that ends',
    { ...init(exit(0, 'Completed')), ...main(running(5)) },
    'sidecar init: CrashLoopBackOff (Completed, exit code 0)',
    SIDECAR,
  ],
  ['has stopped its sidecar', { ...init(exit(143)), ...main(exit(0)) }, undefined, { ...SIDECAR, ...NEVER }],
  ['was evicted', { reason: 'Evicted', message: 'low on memory', ...main(exit(137)) }, 'Evicted: low on memory'],
  [
    'fits no node',
    unscheduled('5 node(s) had untolerated taint {a: b}, 2 Insufficient cpu'),
    'Unschedulable: no node is available: Insufficient cpu; node(s) had untolerated taint {a: b}',
  ],
  [
    'lacks its claim',
    { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: NO_CLAIM }] },
    'Unschedulable: no node is available: persistentvolumeclaim "nope" not found',
  ],
])('a pod that %s', ([, status, expected, spec]) => {
  const found = troubleOf(pod(status, spec), NOW);
  expect(found && describeTrouble(found)).toBe(expected);
});

test('each state of a crash loop has the same words, and the log of the run that ended', () => {
  expect(CYCLE.map(trouble).map(describeTrouble)).toEqual(CYCLE.map(() => LOOP));
  expect(CYCLE.map((status) => trouble(status).crash?.isPrevious)).toEqual([false, true, true, true]);
  expect(CYCLE.map((status) => trouble(status).crash?.mayHaveRestarted)).toEqual([true, false, false, false]);
  expect(new Set(CYCLE.map((status) => trouble(status).crash?.run)).size).toBe(1);
});

test.for<[string, number, number]>([
  ['its container has run long enough', 20_000, 20_000],
  ["the longest wait is over, if its node's clock is an hour ahead", 3_600_000, 250_000],
  ['the longest wait is over, if its pods cannot be read again', -1000, 250_000],
])('an available workload recovers when %s', ([, recoversIn, expected]) => {
  expect(recoveryDueAt(NOW + recoversIn, NOW, NOW) - NOW).toBe(expected);
});

const pull = (message: string): JsonMap => main(waiting('ErrImagePull', message));
const backOff = (rest: string): JsonMap => main(waiting('ImagePullBackOff', `Back-off pulling image "a:1"${rest}`));
const lacking = (name: string): JsonMap => main(waiting('CreateContainerConfigError', `secret "${name}" not found`));

test.for<[string, JsonMap, JsonMap, boolean]>([
  ['a pull and its back-off', pull('not found'), backOff(''), true],
  ['a pull and a back-off that repeats it', pull('not found'), backOff(': ErrImagePull: not found'), true],
  ['pulls with and without a gRPC code', pull('gone'), pull('rpc error: code = NotFound desc = gone'), true],
  ['pulls from two ports', pull('read 10.0.0.1:4011: reset'), pull('read 10.0.0.1:5822: reset'), true],
  ['two errors of a pull', pull('not found'), pull('unauthorized'), false],
  ['two counts of nodes', unscheduled('1 No cpu, 6 No disk'), unscheduled('12 No disk, 3 No cpu'), true],
  ['two reasons of the scheduler', unscheduled('7 No cpu'), unscheduled('7 No disk'), false],
  ['two exit codes', CRASHING, main(exit(2)), false],
  ['two missing Secrets', lacking('db1'), lacking('db2'), false],
])('whether %s are one cause', ([, first, second, expected]) => {
  expect(hasCause(trouble(second), causeOf(trouble(first)))).toBe(expected);
});

describe('the pod to blame', () => {
  const revision = (name: string): Record<string, string> => ({
    'pod-template-hash': name,
    'controller-revision-hash': name,
    'pod-template-generation': name,
  });
  /** Each pod is younger than the one before. Its name starts with its revision. */
  const blamed = (workload: KubeObject, statuses: Record<string, JsonMap>, known?: Trouble): Trouble | undefined => {
    const pods = Object.entries(statuses).map(([name, status], index) =>
      pod(status, {}, { name, creationTimestamp: ago(99 - index), labels: revision(name.slice(0, 3)) }),
    );
    const replicaSets = ['old', 'new'].map((name) =>
      object('ReplicaSet', {
        labels: revision(name),
        annotations: { 'deployment.kubernetes.io/revision': name },
        ownerReferences: [{ apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', uid: 'web' }],
      }),
    );
    const seen = {
      troubles: distinctTroubles(
        pods.flatMap((one) => troubleOf(one, NOW) ?? []),
        known?.pod.metadata.name,
      ),
      live: new Set(pods.filter((one) => !hasEnded(one)).map(({ metadata }) => metadata.name)),
      replicaSets,
    };
    return suspectOf(workload, seen, known && { cause: causeOf(known), pod: known.pod.metadata.name });
  };
  const annotations = { 'deployment.kubernetes.io/revision': 'new', 'deprecated.daemonset.template.generation': 'new' };
  const of = (kind: string): KubeObject =>
    object(kind, { uid: 'web', annotations }, { status: { updateRevision: 'new' } });
  const [evicted, failed] = [
    { phase: 'Failed', reason: 'Evicted' },
    { phase: 'Failed', ...main(exit(1)) },
  ];
  const [fine, slow] = [main(running(9), undefined, true), main(running(9))];

  test.for<[string, string, Record<string, JsonMap>, string | undefined]>([
    ['Deployment', 'the newest', { new1: lacking('a'), new2: CRASHING, new3: fine }, 'new2'],
    ['Deployment', 'one with an error before a slow one', { new1: CRASHING, new2: slow }, 'new1'],
    ['Deployment', 'no old pod, however young', { new1: slow, old1: CRASHING }, 'new1'],
    ['DaemonSet', 'no old pod', { new1: fine, old1: CRASHING }, undefined],
    ['StatefulSet', 'an old pod that holds up the rollout', { old1: CRASHING, new1: fine }, 'old1'],
    ['StatefulSet', 'a new pod before an old', { new1: CRASHING, old1: lacking('a') }, 'new1'],
    ['Deployment', 'no evicted pod that was replaced', { new1: evicted, new2: fine }, undefined],
    ['Deployment', 'an evicted pod if there is no other', { new1: evicted }, 'new1'],
    ['Job', 'its last failed try', { new1: evicted, new2: failed, new3: slow }, 'new2'],
  ])('of a %s is %s', ([kind, , statuses, expected]) => {
    expect(blamed(of(kind), statuses)?.pod.metadata.name).toBe(expected);
  });

  test('is chosen from one pod for each cause, however many there are', () => {
    const pods = Array.from({ length: 500 }, (_, index) =>
      pod(index % 2 ? CRASHING : lacking('a'), {}, { name: `p${index}`, creationTimestamp: ago(500 - index) }),
    );
    const troubles = pods.flatMap((one) => troubleOf(one, NOW) ?? []);
    const kept = distinctTroubles(troubles, 'p7').map((one) => one.pod.metadata.name);
    expect(kept.sort()).toEqual(['p498', 'p499', 'p7']);
  });

  test('stays while replicas crash by turns, even beside a newer pod with another trouble', () => {
    const state = fc.constantFrom(...CYCLE);
    const known = blamed(of('Deployment'), { new1: CRASHING });
    fc.assert(
      fc.property(state, state, (new1, new2) => {
        const found = blamed(of('Deployment'), { new1, new2, new3: lacking('a') }, known);
        expect([found?.pod.metadata.name, found?.summary]).toEqual(['new1', LOOP]);
      }),
      SEEDED,
    );
  });
});

const event = (reason: string, message: string, seconds = 0): KubeObject =>
  object('Event', {}, { reason, message, lastTimestamp: ago(seconds) });
const CREATING = { phase: 'Pending', ...main(waiting('ContainerCreating')) };

test.for<[string, JsonMap, KubeObject[], string[]]>([
  ['a mount', CREATING, [event('FailedScheduling', 'no'), event('FailedMount', 'no db')], ['FailedMount: no db']],
  [
    'only the mounts that still fail',
    CREATING,
    [event('FailedMount', 'a', 600), event('FailedMount', 'b', 60), event('FailedMount', 'c')],
    ['FailedMount: c', 'FailedMount: b'],
  ],
  [
    'a probe, and no mount that has succeeded since',
    main(running(9)),
    [event('FailedMount', 'no db'), event('Unhealthy', 'Readiness probe failed: 503\n')],
    ['container app is not ready: Readiness probe failed: 503'],
  ],
])('Events tell of %s', ([, status, events, expected]) => {
  expect(explainedByEvents(trouble(status), events).map(describeTrouble)).toEqual(expected);
});

test('an Event tells why a pod cannot be created, until one has been', () => {
  const events = [
    event('FailedCreate', 'Error creating: pods "a-bcdfg" is forbidden: no account', 60),
    event('FailedCreate', '(combined from similar events): Error creating: pods "a-hjklm" is forbidden: quota', 10),
  ];
  expect([0, NOW].map((createdAt) => refusalIn(events, createdAt))).toEqual(['forbidden: quota', undefined]);
});

// The pod was created 1,000 s ago.
test.for<[string, createdAgo: number, updatedAgo: number, startedAgo: number, boolean]>([
  ['was updated before the pod was created', 5000, 1001, 999, false],
  ['was created just before the container started', 900, 900, 899, false],
  ['was updated while the container ran', 5000, 500, 999, true],
  ['was created again while the container ran', 500, 500, 999, true],
  ['was updated just before a restart', 5000, 500, 490, true],
  ['was updated long before a restart', 5000, 500, 100, false],
])('whether a container may have a former value of a Secret that %s', ([, created, updated, started, expected]) => {
  const managedFields = [
    { time: ago(updated), fieldsV1: { 'f:data': {} } },
    { time: ago(1), fieldsV1: { 'f:metadata': {} } },
  ];
  const secret = { ...object('Secret', { creationTimestamp: ago(created), managedFields }), data: { a: '' } };
  const user = pod({}, {}, { creationTimestamp: ago(1000) });
  expect(mayHaveFormerValue(user, ago(started), { secret, keys: ['a'] }, NOW)).toBe(expected);
});

// The pod was created 1,000 s ago, and its container last started 100 s ago.
test.for<[string, keys: string[] | undefined, seenAgo: number, boolean, status?: JsonMap]>([
  ['takes every key, and is first looked at now', undefined, 0, true],
  ['names a key that has gone', ['a', 'b'], 0, true],
  ['was created after that version was seen', undefined, 1001, false],
  ['restarted long after that version was seen', undefined, 500, false],
  [
    'ran an init container before that version was seen',
    undefined,
    500,
    true,
    { initContainerStatuses: [{ state: { terminated: { startedAt: ago(999) } } }] },
  ],
])('whether a pod that %s may have a key that its Secret has lost', ([, keys, seenAgo, expected, status = {}]) => {
  const managedFields = [{ time: ago(5000), fieldsV1: { 'f:data': {} } }];
  const secret = { ...object('Secret', { creationTimestamp: ago(5000), managedFields }), data: { a: '' } };
  const user = pod(status, {}, { creationTimestamp: ago(1000) });
  expect(mayHaveFormerValue(user, ago(100), { secret, keys }, NOW - seenAgo * 1000)).toBe(expected);
});

test('a pod requires the keys that it names, unless it also takes the Secret whole or can do without', () => {
  const named = (name: string, key: string, optional?: true): JsonMap => ({ secretKeyRef: { name, key, optional } });
  const spec = {
    env: [named('a', 'x'), named('b', 'x', true), named('c', 'x')],
    volumes: [{ secretName: 'a', items: [{ key: 'y' }] }, { secretName: 'c' }],
  };
  const used = secretsUsedBy([pod({}, spec, { namespace: 'n' })]);
  expect(used.map(({ keys }) => keys)).toEqual([['x', 'y'], undefined, undefined]);
});

test('an Event tells which probe a container was killed for', () => {
  const events = [event('Killing', 'Container app failed liveness probe, will be restarted')];
  expect(['app', 'other'].map((name) => fatalProbeOf(name, events))).toEqual(['liveness', undefined]);
});

test.for<[string, (string | undefined)[], string]>([
  [
    'new times',
    ['Mon Jan 5 12:00:01 no db', 'Tue Feb 3 09:10:11 no db', 'Tue Feb 3 09:15:12 no db'],
    'Mon Jan 5 12:00:01 no db',
  ],
  ['random words', ['no db abc', 'no db def', 'no db ghi'], 'no db abc'],
  ['one odd crash', ['no db', 'no disk', 'no db', 'no disk'], 'no db'],
  ['a new error', ['1 no db', '2 bad password', '3 bad password'], '3 bad password'],
  ['one that was withheld', [WITHHELD, 'no db', WITHHELD, WITHHELD], 'no db'],
  ['reads that fail', [undefined, 'no db', undefined], 'no db'],
])('the log that is shown after %s', ([, logs, expected]) => {
  expect(logs.reduce<ShownLog>(nextLog, {}).log).toBe(expected);
});

test.for([
  ['', false],
  ['unable to retrieve container logs for containerd://4f2', false],
  ['failed to try resolving symlinks in path "/var/log/pods/a/0.log": lstat: no such file or directory', false],
  ['unable to retrieve the configuration\n', true],
] as const)("whether the kubelet's answer %j is a log", ([answer, expected]) => {
  expect(isContainerOutput(answer)).toBe(expected);
});

test.for([
  ['colours and line ends', '\x1b[31mred\x1b[0m\r\nbell\x07\u202e!\n', 'red\nbell  !'],
  ['a secret that a colour splits', 'is not-\x1b[1mfor-show', 'is [redacted]'],
  ['a secret where it is cut', `not-for-show ${'!'.repeat(794)}`, `…ted] ${'!'.repeat(794)}`],
  ['a progress bar', '#\r'.repeat(99), Array(10).fill('#').join('\n')],
  ['a last line that the byte limit has cut', `first\n${'.'.repeat(65_523)}not-for`, 'first'],
] as const)('the tail of a log with %s', ([, log, expected]) => {
  expect(tailOf(log, redactor(['not-for-show']))).toBe(expected);
});
