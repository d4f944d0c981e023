import { expect, test } from 'vitest';
import { parseMemoryLimit } from '../../../src/cli/memory-limit.ts';
import { jobToStop, type JobUsage } from '../../../src/host/memory/pressure.ts';

const MIB = 2 ** 20;

function tool(mib: number, more: Partial<JobUsage> = {}): JobUsage {
  return { bytes: mib * MIB, isThread: false, hasPriority: false, isStopped: false, ...more };
}

function thread(mib: number, more: Partial<JobUsage> = {}): JobUsage {
  return tool(mib, { isThread: true, ...more });
}

test.each<[string, number, number, JobUsage[], [index: number, isAlone: boolean]?]>([
  ['all fit', Infinity, 150, [tool(400), tool(300)]],
  ['the largest goes', Infinity, 150, [tool(100), tool(500), tool(200)], [1, false]],
  ['a higher limit of the container adds nothing', 4096, 150, [tool(800)], [0, true]],
  ['a lower one counts', 512, 150, [tool(320)], [0, true]],
  ['others give way to priority', Infinity, 150, [tool(700, { hasPriority: true }), tool(100)], [1, false]],
  ['a small job does not', Infinity, 150, [tool(750, { hasPriority: true }), tool(50)], [0, true]],
  ['a stopped job is as good as gone', Infinity, 150, [tool(700, { isStopped: true }), tool(300)]],
  ['so is a stopped thread', Infinity, 700, [thread(500, { isStopped: true }), tool(300)]],
  ['a thread is counted once', Infinity, 650, [thread(500), thread(400), tool(200)]],
  ['a thread can be the largest', Infinity, 750, [tool(200), thread(600)], [1, false]],
  ['an agent beyond the assumed limit still renders', 4096, 1500, [tool(200)]],
  ['but lets nothing run away', 4096, 1500, [tool(300)], [0, true]],
  ['and keeps to its container', 1024, 800, [tool(200)], [0, true]],
])('%s', (_, containerMib, processMib, jobs, expected) => {
  const found = jobToStop(jobs, processMib * MIB, { container: containerMib * MIB, assumed: 1024 * MIB });
  expect(found && [jobs.indexOf(found.job), found.isAlone]).toEqual(expected);
});

test.each([
  ['2Gi', 2048 * MIB],
  ['1.5Gi', 1536 * MIB],
  ['512Mi', 512 * MIB],
  ['2G', 2e9],
  ['1073741824', 1024 * MIB],
])('the memory limit %s is read', (text, bytes) => {
  expect(parseMemoryLimit(text)).toBe(bytes);
});

test.each(['', '2', '2GB', '-1Gi', '100Mi', '2048Gi'])('the memory limit "%s" is refused', (text) => {
  expect(() => parseMemoryLimit(text)).toThrow('such as 2Gi');
});
