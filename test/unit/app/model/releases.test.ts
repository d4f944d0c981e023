import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pastDeploysOf } from '../../../../src/app/history.ts';
import { SEEDED } from '../../apply/objects.ts';
import { appWithRecord } from '../facts.ts';
import { changeOf, World, type CrashPoint, type Quality } from './world.ts';

/** Something that happens to the App. `index` makes a commit or a request unique. */
type Event = (world: World, index: number) => void;

function named(name: string, event: Event): Event {
  return Object.assign(event, { toString: () => name });
}

/** Lets the agent work for a while. It runs only when it has asked to, so a missing wake-up fails the test. */
function work(world: World, durationMs: number): void {
  const end = world.now + durationMs;
  for (let dueAt = world.run(), runs = 0; dueAt <= end; dueAt = world.run()) {
    expect(++runs, 'the agent is spinning').toBeLessThan(durationMs / 400 + 20);
    world.now = Math.max(dueAt, world.now + 50);
  }
  world.now = Math.max(end, world.now);
}

function expectOneLineForEachDeploy({ state, status }: World): void {
  const lines = pastDeploysOf(appWithRecord(state, status));
  const numbers = lines.flatMap(({ number }) => number ?? []);
  expect(numbers).toEqual([...new Set(numbers)].sort((a, b) => b - a));
  for (const { number, revision, phase } of state.deploys ?? []) {
    const line = lines.find((other) => other.number === number);
    expect([line?.revision, line?.result === 'Succeeded']).toEqual([revision, phase === 'Deployed']);
  }
}

const durations = fc.constantFrom(1000, 15_000, 45_000, 290_000, 400_000);
const qualities = fc.constantFrom<Quality>('good', 'good', 'good', 'hookFails', 'crashes', 'hangs', 'unrenderable');
const crashPoints = fc.constantFrom<CrashPoint>('beforePersist', 'afterPersist', 'afterApply', 'beforePublish');
// There are few values, so that earlier ones come back.
const requests = fc.oneof(
  fc.tuple(fc.constant('rollback'), fc.constantFrom('1/a', '2/a', '3/a', '1/b', '99/a')),
  fc.tuple(fc.constantFrom('resume', 'run', 'sync'), fc.constantFrom('a', 'b', 'c')),
);

const events = fc.oneof(
  {
    weight: 3,
    arbitrary: qualities.map((quality) =>
      named(`commit ${quality}`, (world, index) => (world.head = `${quality}-${index + 1}@${index + 1}`)),
    ),
  },
  fc.constant(named('commit elsewhere', (world, index) => (world.head = `${changeOf(world.head)}@${index + 1}`))),
  fc.boolean().map((isDown) => named(`source down: ${isDown}`, (world) => (world.isSourceDown = isDown))),
  fc.boolean().map((paused) => named(`paused: ${paused}`, (world) => (world.spec.paused = paused))),
  fc.boolean().map((denies) => named(`denies: ${denies}`, (world) => (world.deniesCorrections = denies))),
  crashPoints.map((point) => named(`crash ${point}`, (world) => world.run(point))),
  durations.map((ms) =>
    named(`agent down ${ms}`, (world) => Object.assign(world, { now: world.now + ms, wasInterrupted: true })),
  ),
  fc.constant(named('restore', (world) => Object.assign(world, { status: {}, wasInterrupted: true }))),
  {
    weight: 2,
    arbitrary: requests.map(([name, value]) => named(`${name} ${value}`, (world) => (world.requests[name] = value))),
  },
);

/** Each event is followed by some time in which the agent works, or by none. */
const histories = fc.array(fc.tuple(events, fc.option(durations, { nil: undefined, freq: 3 })), {
  maxLength: 25,
  size: 'max',
});

test('whatever happens, nothing runs or is answered twice, nothing healthy is undone, and the newest good revision is deployed', () => {
  const seen = new Set<string>();
  const play = (history: [Event, number | undefined][], startsDeployed: boolean, commitsAFix: boolean): void => {
    const world = new World();
    if (startsDeployed) work(world, 100_000);
    for (const [index, [event, workMs]] of history.entries()) {
      event(world, index);
      if (workMs !== undefined) work(world, workMs);
      expectOneLineForEachDeploy(world);
    }

    world.isSourceDown = world.deniesCorrections = false;
    world.spec.paused = false;
    work(world, 1000);
    // Either a new commit ends a hold by itself, or a person resumes the App on the good commit that it has.
    if (commitsAFix || !world.head.startsWith('good')) world.head = 'good-last@last';
    else world.requests.resume = 'last';
    work(world, 400_000);
    expect(world.waves.map(({ change }) => change)).toEqual([changeOf(world.head), changeOf(world.head)]);
    expect(world.status).toMatchObject({ appliedRevision: world.head, friendlyDescription: 'Reconcile succeeded' });
    for (const item of world.seen) seen.add(item);
  };
  fc.assert(fc.property(histories, fc.boolean(), fc.boolean(), play), SEEDED);
  const expected = ['release', 'rollback', 'rollbackOnFailure', 'HookRunning', 'ConnectionFailed', 'a prune waits'];
  expect([...seen]).toEqual(expect.arrayContaining([...expected, 'rollback request', 'resume request', 'run request']));
});
