import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { KeyedQueue, type Requeue } from '../../../src/host/queue.ts';
import { RateLimitedQueue } from '../../../src/host/rate-limited-queue.ts';
import { Slots, Ticket, type Priority } from '../../../src/host/slots.ts';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

function recording(answer: (signal: AbortSignal) => Requeue | Promise<Requeue>): {
  queue: KeyedQueue;
  starts: number[];
} {
  const starts: number[] = [];
  const queue = new KeyedQueue(async (_key, signal) => {
    starts.push(Date.now());
    return answer(signal);
  });
  return { queue, starts };
}

test('requests during a run merge into one more run', async () => {
  const { queue, starts } = recording(() => new Promise((resolve) => setTimeout(() => resolve({}), 100)));
  queue.add('a');
  await vi.advanceTimersByTimeAsync(10);
  for (const _ of [1, 2, 3]) queue.add('a');
  await vi.runAllTimersAsync();
  expect(starts).toHaveLength(2);
});

test('failures back off, and new inputs start afresh', async () => {
  const { queue, starts } = recording(() => ({ retryWithinMs: 5000 }));
  queue.add('a');
  await vi.advanceTimersByTimeAsync(13_000);
  queue.supersede('a');
  await vi.advanceTimersByTimeAsync(1500);
  expect(starts).toEqual([0, 1000, 3000, 7000, 12_000, 13_000, 14_000]);
});

test('new inputs abort the run under way, and so does stopping', async () => {
  const { queue, starts } = recording(
    (signal) => new Promise((resolve) => signal.addEventListener('abort', () => resolve({ dueAt: 0 }))),
  );
  queue.add('a');
  await vi.advanceTimersByTimeAsync(10);
  queue.supersede('a');
  await vi.advanceTimersByTimeAsync(10);
  await queue.stop();
  await vi.runAllTimersAsync();
  expect(starts).toHaveLength(2);
});

test('slots go by priority, and then in turn among namespaces', async () => {
  const slots = new Slots(1);
  const served: string[] = [];
  const waiting: [string, Priority][] = [
    ['big', 'deploy'],
    ['big', 'deploy'],
    ['big', 'deploy'],
    ['idle', 'background'],
    ['small', 'deploy'],
    ['drift', 'urgent'],
  ];
  await Promise.all(
    waiting.map(([namespace, priority]) => slots.run(namespace, priority, async () => served.push(namespace))),
  );
  expect(served).toEqual(['big', 'drift', 'big', 'small', 'big', 'idle']);
});

test('work that hangs loses its slot, and a ticket that is given up leaves the line', async () => {
  const slots = new Slots(1);
  const [hanging, abandoned, patient] = ['a', 'b', 'c'].map((namespace) => new Ticket(slots, namespace, 'deploy'));
  await hanging?.admit();
  const admitted = Promise.all([abandoned?.admit(), patient?.admit()]);
  abandoned?.release();
  expect(slots.waiting).toBe(1);
  await vi.advanceTimersByTimeAsync(2000);
  await admitted;
  expect(slots.waiting).toBe(0);
});

test.for<[string, (queue: KeyedQueue) => unknown[], boolean]>([
  ['hints alone', (queue) => [queue.hint('a'), queue.hint('a')], true],
  ['a hint long before a run is due', (queue) => [queue.add('a', 30_000), queue.hint('a')], true],
  ['a hint just before', (queue) => [queue.add('a', 100), queue.hint('a')], false],
  ['a hint and then a request', (queue) => [queue.hint('a'), queue.add('a', 100)], false],
])('whether a run is only hinted at: %s', async ([, ask, expected]) => {
  const seen: boolean[] = [];
  ask(new KeyedQueue(async (_key, _signal, { isHinted }) => (seen.push(isHinted), {})));
  await vi.runAllTimersAsync();
  expect(seen).toEqual([expected]);
});

test('a trickle hands on each waiting key once, in order and a few at a time', async () => {
  const seen: string[] = [];
  const trickle = new RateLimitedQueue((key) => seen.push(key));
  for (const key of 'abcdefgab'.split('')) trickle.add(key);
  await vi.advanceTimersToNextTimerAsync();
  expect(seen.join('')).toBe('abcde');
  trickle.add('a');
  await vi.runAllTimersAsync();
  expect(seen.join('')).toBe('abcdefga');
});
