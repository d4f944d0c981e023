import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { FairQueue } from '../../../src/host/fair-queue.ts';

test('no owner gets every slot, the owner with the fewest jobs goes first, and an aborted job never starts', async () => {
  const queue = new FairQueue(3, 2);
  const running = new Map<string, () => void>();
  const leaving = new AbortController();
  const run = (job: string, signal = new AbortController().signal): Promise<void> =>
    queue.run(job.charAt(0), signal, () => new Promise((end) => running.set(job, end)));
  const startedAfter = async (ended = ''): Promise<string> => {
    running.get(ended)?.();
    await setImmediate();
    return [...running.keys()].join(' ');
  };
  for (const job of ['a1', 'a2', 'a3', 'b1']) void run(job);
  const left = run('c1', leaving.signal);
  void run('d1');
  expect(await startedAfter()).toBe('a1 a2 b1');
  leaving.abort('left');
  await expect(left).rejects.toBe('left');
  expect(await startedAfter('a1')).toBe('a1 a2 b1 d1');
  expect(await startedAfter('b1')).toBe('a1 a2 b1 d1 a3');
});
