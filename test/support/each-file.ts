import { aroundEach } from 'vitest';
import { runningTest } from './test-end.ts';

aroundEach((runTest, { onTestFinished }) => runningTest.run(onTestFinished, runTest));
