import { afterAll, aroundEach, vi } from 'vitest';
import { runningTest } from './test-end.ts';

aroundEach((runTest, { onTestFinished }) => runningTest.run(onTestFinished, runTest));

// The worker's next file must import the rigs again, since each closes its servers in an afterAll of its own.
afterAll(() => void vi.resetModules());
