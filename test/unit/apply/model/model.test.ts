import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from '../objects.ts';
import { event } from './events.ts';
import { World } from './world.ts';

const KINDS = ['ConfigMap', 'PersistentVolumeClaim', 'PersistentVolume', 'Namespace', 'CustomResourceDefinition'];
const CLAIMS = ['own', 'adopt', 'take', 'yield', 'OwnedByOtherApp', 'OwnedByOtherDeployer', 'OwnedByController'];
const DECISIONS = [...CLAIMS, ...KINDS.flatMap((kind) => [`delete ${kind}`, `keep ${kind}`])];

test('over random commits, failures and crashes, nothing foreign or protected is deleted, and the cluster converges', () => {
  const made = new Set<string>();
  fc.assert(
    fc.property(fc.array(event, { maxLength: 80, size: 'max' }), (events) => {
      const world = new World((decision) => made.add(decision));
      for (const each of events) world.play(each);
      world.checkConvergence();
      world.checkTeardown();
    }),
    { ...SEEDED, numRuns: 500 },
  );
  expect(DECISIONS.filter((decision) => !made.has(decision))).toEqual([]);
});
