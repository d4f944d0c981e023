import { expect, test } from 'vitest';
import type { ReleaseState } from '../../../src/api/record.ts';
import { decide } from '../../../src/app/decide/decide.ts';
import { withCurrentDeploy } from '../../../src/app/decide/deploys.ts';
import { appWith, candidate, deploy, factsOf } from './facts.ts';

/**
 * Plays changes to an App with the images `web` and `api`, and returns whether it is held in the end. `web=2` is a new
 * image, and `web=2b` the same one under another tag. A `note` is a commit to the App's files that changes no object.
 * `+` joins changes that one run finds together.
 */
function isHeldAfter(story: string): boolean {
  const world: Record<string, string> = {
    commit: '1',
    note: '1',
    secret: '1',
    cluster: '1',
    spec: '1',
    web: '1',
    api: '1',
  };
  let state: ReleaseState = {};
  for (const [index, step] of ['commit=1', ...story.split(' ')].entries()) {
    const changes = Object.fromEntries(step.split('+').map((change) => change.split('=') as [string, string]));
    const { commit, note, secret, cluster, spec, web = '', api = '' } = Object.assign(world, changes);
    const images = Object.entries({ web, api }).map(
      ([name, tag]) => `example.com:5000/${name}:${tag}@sha256:${tag[0]}`,
    );
    const [files, objects] = [[commit, note].join(), [commit, secret, cluster, spec, web, api].join()];
    const inputs = `${files} ${objects}`;
    const isCurrent = state.deploys?.[0]?.objects === objects;
    const newest = candidate(files, {
      id: inputs,
      inputs,
      statedInputs: `${files} ${secret}`,
      objects,
      images,
      isCurrent,
    });
    const app = appWith({ values: { spec } }, changes.rollback ? { rollback: `${changes.rollback}/${index}` } : {});
    const facts = changes.rollback ? { rollback: { revision: 'earlier' } } : { newest };
    state = withCurrentDeploy(decide(state, factsOf(app, facts)).state, { phase: 'Deployed' });
    if (changes.failed && state.hold) state = { ...state, hold: { ...state.hold, failure: 'it failed' } };
  }
  return state.hold !== undefined;
}

test.for([
  'web=2 rollback=1 web=2',
  'web=2 rollback=1 note=2',
  'web=2 rollback=1 web=2b',
  'web=2 rollback=1 api=2 api=3',
  'web=2+api=2 rollback=1 web=3',
  'web=2 web=3 rollback=1 web=2',
  'web=2 rollback=1+failed=yes web=2 cluster=2',
  'commit=2 rollback=1 web=2 web=3',
  'commit=2 rollback=1+failed=yes commit=2 web=2 cluster=2',
  'commit=2+web=2 rollback=1 web=3 web=4',
  'commit=2 web=2 rollback=1 web=3',
  'web=2 commit=2 rollback=1 web=3',
  'spec=2 web=2 rollback=1 web=3',
  'secret=2 rollback=1 web=2 web=3',
  'cluster=2 rollback=1 web=2',
  'web=2 rollback=1 commit=2 rollback=1 web=3',
])('the hold stays after %s', (story) => {
  expect(isHeldAfter(story)).toBe(true);
});

test.for([
  'web=2 rollback=1 web=3',
  'web=2 rollback=1 web=1',
  'web=2 rollback=1 commit=2',
  'web=2 rollback=1 api=2 web=3',
  'web=2+api=2 rollback=1 web=3 api=3',
  'web=2 web=3 rollback=1 web=4',
  'note=2 web=2 note=3 rollback=1 note=4 web=3',
  'commit=2 web=2 rollback=2 web=3',
  'web=2 rollback=1 note=2 web=3 rollback=3 note=3 web=4',
  'web=2 rollback=1 rollback=2 web=3',
  'web=2 rollback=1+failed=yes web=2 secret=2',
  'commit=2 rollback=1 web=2 commit=3',
])('the hold ends with the last of %s', (story) => {
  expect([story.replace(/ \S+$/, ''), story].map(isHeldAfter)).toEqual([true, false]);
});

test.for([
  ['web:2', undefined],
  ['web:3', 'Broken'],
] as const)('a hold on web:2 reports this of a terminal failure with %s: %s', ([image, reason]) => {
  const current = deploy(3, 'a', 'Deployed', { kind: 'rollback', rollbackTo: 1 });
  const hold = { revision: 'a', images: ['web:2'], release: 'held', recipe: current.recipe };
  const failure = { stage: 'render', reason: 'Broken', cause: '', terminal: true } as const;
  const facts = factsOf(appWith(), { newest: { revision: 'a', images: [image], failure } });
  expect(decide({ deploys: [current], hold }, facts).wait?.reason).toBe(reason);
});
