import { expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { FIELD_MANAGER } from '../../../src/api/marks.ts';
import { containersOf } from '../../../src/client/logs/containers.ts';
import { mayQuoteFormerValue } from '../../../src/client/logs/former-values.ts';
import type { PastRender } from '../../../src/client/secrets.ts';
import { manifest, withMetadata } from '../../support/manifests.ts';

const ENV = { envFrom: [{ secretRef: { name: 'db' } }] };
const MOUNT = { volumeMounts: [{ name: 'files' }] };

/** Times are in seconds. The pod is created at 100, and its init container runs at 101. */
interface Case {
  main?: JsonMap;
  setup?: JsonMap;
  /** When `main` began its last run and the one before. Null if it has not started. */
  runs?: number[] | null;
  logOf?: 'main' | 'setup';
  previous?: boolean;
  /** When the Secret was created. Null if it does not exist. */
  created?: number | null;
  /** When another tool wrote its data, a label was set, and Towline applied it. */
  written?: number;
  labelled?: number;
  applied?: number;
  /** The newest first. Each has the Secret sealed, with this data. */
  deploys?: [number: number, time: number, data: string, hasSucceeded?: boolean][];
}

function at(seconds: number): string {
  return new Date(seconds * 1000).toISOString();
}

function isWithheld(one: Case): boolean {
  const { main = ENV, setup, runs = [110], logOf = 'main', previous = false, created = 50, deploys = [] } = one;
  const [running, terminated] = (runs ?? []).map((time) => ({ startedAt: at(time) }));
  const spec = {
    initContainers: [{ name: 'setup', ...setup }],
    containers: [{ name: 'main', ...main }],
    volumes: main === MOUNT ? [{ name: 'files', secret: { secretName: 'db' } }] : [],
  };
  const status = {
    initContainerStatuses: [{ name: 'setup', state: { terminated: { startedAt: at(101) } } }],
    containerStatuses: [{ name: 'main', state: { running }, lastState: { terminated } }],
  };
  const pod = withMetadata(manifest('v1', 'Pod', 'web', { spec, status }), {
    namespace: 'a',
    creationTimestamp: at(100),
  });
  const managedFields = [
    { time: at(one.written ?? 0), fieldsV1: { 'f:data': {} } },
    { time: at(one.labelled ?? 0), fieldsV1: { 'f:metadata': {} } },
    { time: at(one.applied ?? 0), fieldsV1: { 'f:data': {} }, manager: FIELD_MANAGER, operation: 'Apply' as const },
  ];
  const metadata = { creationTimestamp: at(created ?? 0), managedFields };
  const secret = created === null ? undefined : withMetadata(manifest('v1', 'Secret', 'db'), metadata);
  const renders = deploys.map(([number, time, digest, hasSucceeded = true]): PastRender => {
    const secrets = new Map([['a/db', { digest, isSealed: true }]]);
    return { key: '', values: [], secretTexts: [], number, time: time * 1000, hasSucceeded, secrets };
  });
  const containers = containersOf(pod).filter(({ name }) => name === logOf);
  return containers.some((container) => mayQuoteFormerValue({ container, previous }, 'a/db', secret, renders));
}

/** Towline wrote the Secret at 200, in the first of these deploys. */
function upgraded(...deploys: NonNullable<Case['deploys']>): Case {
  return { applied: 200, deploys };
}

test.for<[string, Case]>([
  ['written in the second in which the pod was created', { written: 100 }],
  ['labelled', { labelled: 200 }],
  ['created after an init container that does not get it', { created: 105 }],
  ['missing for a container that has not started', { created: null, runs: null, logOf: 'setup' }],
  ['missing and optional', { created: null, main: { envFrom: [{ secretRef: { name: 'db', optional: true } }] } }],
  ['corrected shortly before a restart', { written: 200, runs: [210, 110] }],
  ['mounted long after a change', { main: MOUNT, written: 200, runs: [300, 110] }],
  ['given the same data since it was created', upgraded([2, 200, 'a'], [1, 50, 'a'])],
  ['given the same data since before the pod', upgraded([9, 200, 'a'], [8, 99, 'a'], [7, 80, 'a'], [6, 70, 'b'])],
])('a log is shown if the Secret was %s', ([, one]) => {
  expect(isWithheld(one)).toBe(false);
});

test.for<[string, Case]>([
  ['changed', { written: 200 }],
  ['deleted', { created: null }],
  ['created anew', { created: 200 }],
  ['changed after the previous run began', { written: 200, runs: [210, 110], previous: true }],
  ['changed after an init container got it', { setup: ENV, written: 200, runs: [300, 110] }],
  ['changed after another container got it', { written: 200, runs: [300, 110], logOf: 'setup' }],
  ['mounted shortly after a change', { main: MOUNT, written: 200, runs: [210, 110] }],
  ['given other data by a deploy', upgraded([2, 200, 'b'], [1, 50, 'a'])],
  ['given other data by the deploy whose hook the pod may be', upgraded([2, 99, 'b'], [1, 50, 'a'])],
  ['given other data after a failure', upgraded([4, 200, 'b'], [3, 90, 'b', false], [2, 80, 'b', false], [1, 50, 'a'])],
  ['applied by a deploy that is not stored', upgraded([3, 200, 'a'], [1, 50, 'a'])],
  ['applied before the oldest stored deploy', upgraded([9, 200, 'a'], [8, 150, 'a'])],
  ['changed by another tool between deploys', { ...upgraded([2, 200, 'a'], [1, 50, 'a']), written: 150 }],
])('a log is withheld if the Secret was %s', ([, one]) => {
  expect(isWithheld(one)).toBe(true);
});
