import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { Failure } from '../../../src/api/failure.ts';
import { packagePath } from '../../../src/host/package.ts';
import { WorkerPool, type PoolOptions } from '../../../src/host/worker-pool.ts';
import { eventually } from '../../support/eventually.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { scratch } from '../fetch/rig.ts';

const SCRIPT = `
import { threadId } from 'node:worker_threads';
import { asFailure } from '${pathToFileURL(packagePath('dist/api/failure.js')).href}';
import { serve } from '${pathToFileURL(packagePath('dist/host/worker-thread.js')).href}';
async function run(action) {
  if (action === 'spin') for (;;);
  if (action === 'reject') throw new Error('rejected');
  if (action === 'crash') await new Promise(() => setImmediate(() => { throw new Error('broken'); }));
  if (action === 'unread') throw Object.assign(new Error('unread'), { code: 'EMFILE', path: '/task.js' });
  if (action === 'exit') process.exit();
  if (action === 'leak') for (const all = []; ; ) all.push(new Array(1000).fill(0));
  return threadId;
}
serve({ run }, (error) => asFailure(error, 'render'));`;

type Pool = WorkerPool<{ run(action?: string): Promise<number> }>;
type Run = (owner: string, message?: string, signal?: AbortSignal) => Promise<number>;

async function poolWith(options: Partial<PoolOptions> = {}): Promise<{ pool: Pool; run: Run }> {
  const script = join(await scratch(), 'worker.mjs');
  await writeFile(script, SCRIPT);
  const resourceLimits = { maxOldGenerationSizeMb: 32 };
  const pool: Pool = new WorkerPool({ script, size: 1, sizePerOwner: 1, idleMs: 60_000, resourceLimits, ...options });
  onTestFinished(() => pool.close());
  const run: Run = (owner, message, signal = new AbortController().signal) =>
    pool.call('run', message, { owner, signal });
  return { pool, run };
}

test('a worker is used again, until it has been idle', async () => {
  const { run } = await poolWith({ idleMs: 5 });
  const first = await run('a');
  expect(await run('b')).toBe(first);
  await expect.poll(() => run('a'), { timeout: 30_000 }).not.toBe(first);
});

test('owners take turns', async () => {
  const { run } = await poolWith();
  const order: string[] = [];
  await Promise.all(['a', 'a', 'a', 'a', 'b', 'c'].map((owner) => run(owner).then(() => order.push(owner))));
  expect(order.join('')).toBe('abcaaa');
});

test('one owner cannot hold every worker, and closing ends what runs and what waits', async () => {
  const { pool, run } = await poolWith({ size: 2 });
  const spinning = Promise.allSettled([run('a', 'spin'), run('a', 'spin')]);
  expect(await run('b')).toBeGreaterThan(0);
  await pool.close();
  expect((await spinning).map(({ status }) => status)).toEqual(['rejected', 'rejected']);
});

test('an abort takes a job out of the queue, or ends its worker', async () => {
  const { run } = await poolWith();
  const [running, waiting] = [new AbortController(), new AbortController()];
  const [first, second] = [run('a', 'spin', running.signal), run('a', 'spin', waiting.signal)];
  waiting.abort(new Error('second'));
  await expect(second).rejects.toThrow('second');
  running.abort(new Error('first'));
  await expect(first).rejects.toThrow('first');
  expect(await run('a')).toBeGreaterThan(0);
});

test.each([
  ['crash', 'broken'],
  ['exit', 'a worker was stopped'],
  ['leak', 'memory limit'],
])('a worker that is told to %s fails its job and is replaced', async (action, message) => {
  const { run } = await poolWith();
  await expect(run('a', action)).rejects.toThrow(message);
  expect(await run('a')).toBeGreaterThan(0);
});

test('an error in a handler arrives as a Failure, and the worker is used again', async () => {
  const { run } = await poolWith();
  const first = await run('a');
  const error: unknown = await run('a', 'reject').catch((thrown: unknown) => thrown);
  expect(error).toEqual(new Failure({ stage: 'render', reason: 'UnexpectedError', cause: 'rejected' }));
  expect(await run('a')).toBe(first);
});

test('a thread that could not read a module is replaced', async () => {
  const { run } = await poolWith();
  const first = await run('a');
  await expect(run('a', 'unread')).rejects.toThrow('unread');
  expect(await eventually(() => run('a'))).not.toBe(first);
});
