import { expect, test } from 'vitest';
import { describeCauses } from '../../../src/api/cause-wording.ts';
import { revisionBehind, type Cause } from '../../../src/api/cause.ts';
import { recordOf, type ReleaseState } from '../../../src/api/record.ts';
import { withAnswer, withRequester } from '../../../src/api/requests.ts';
import { withInputsSeen } from '../../../src/app/causes/changed.ts';
import type { Input } from '../../../src/app/causes/inputs.ts';
import { ownedValuesOf, writersOf } from '../../../src/app/causes/writers.ts';
import { decide } from '../../../src/app/decide/decide.ts';
import type { Facts } from '../../../src/app/decide/facts.ts';
import { recordText } from '../../../src/app/observe/record-size.ts';
import { appWith, appWithRecord, candidate, deploy, factsOf } from './facts.ts';

const COMMIT = { author: 'Ann', subject: 'Bump' };
const CAUSES: Record<string, Cause> = {
  spec: { kind: 'Spec' },
  edit: { kind: 'Spec', manager: 'kubectl-edit' },
  helm: { kind: 'Spec', manager: 'helm' },
  towline: { kind: 'Spec', manager: 'towline' },
  parent: { kind: 'Parent', name: 'team/root', revision: 'p', commit: COMMIT },
  git: { kind: 'Commit', revision: 'b', commit: COMMIT },
  velero: { kind: 'Spec', manager: 'velero' },
  running: { kind: 'Commit', revision: 'a', commit: COMMIT },
  db: { kind: 'Secret', name: 'db' },
};

/** Each word is `ID=VERSION`, and for a field manager `ID=VERSION/SIZE`. */
function inputs(words: string): Input[] {
  return words.split(' ').map((word) => {
    const [id = '', version = '', size] = word.split(/[=/]/);
    const cause = CAUSES[id] ?? { kind: 'ConfigMap', name: id };
    return { id, version: `${id.slice(0, 7)}:${version}.`, cause, size: size ? Number(size) : undefined };
  });
}

function deployedWith(words: string): ReleaseState {
  return withInputsSeen({ deploys: [deploy(1, 'a', 'Deployed')] }, candidate('a', { inputList: inputs(words) }));
}

function next(state: ReleaseState, words: string, facts: Partial<Facts> = {}): ReleaseState {
  const newest = candidate('b', { inputList: inputs(words) });
  return decide(state, factsOf(facts.app ?? appWith(), { newest, current: { revision: 'a' }, ...facts })).state;
}

const causeOf = ({ deploys }: ReleaseState): string => describeCauses(deploys?.[0]?.causes);

test.for<[string, string, string, string]>([
  ['several at once', 'git=1 db=1', 'git=2 db=2', 'commit b "Bump" by Ann; a change of the Secret db'],
  ['an input that is not listed', 'git=1 db=1', 'git=1 db=1', ''],
  ['other files of the revision that runs', 'running=1', 'running=2', ''],
  ['a Secret that the spec newly names', 'spec=1', 'spec=2 db=1', 'a change of the spec'],
  [
    'a manager that takes a field',
    'spec=1 helm=1/2',
    'spec=2 helm=2/1 edit=1/1',
    'a change of the spec via kubectl-edit',
  ],
  [
    'a manager that changes its own',
    'spec=1 helm=1/2 edit=1/1',
    'spec=2 helm=2/2 edit=1/1',
    'a change of the spec via helm',
  ],
  ['a field that was removed', 'spec=1 helm=1/2', 'spec=2 helm=2/1', 'a change of the spec'],
  ['a new manager of the same spec', 'spec=1 db=1', 'spec=1 edit=1/3 db=2', 'a change of the Secret db'],
  [
    'a parent that removes a field',
    'spec=1 parent=1 towline=1/2',
    'spec=2 parent=2 towline=2/1',
    'the parent team/root at p "Bump" by Ann',
  ],
  [
    'a parent that corrects drift',
    'spec=1 parent=1 towline=1/1',
    'spec=2 parent=1 towline=2/2',
    'the parent team/root',
  ],
  ['a parent that changes only a label', 'spec=1 parent=1 db=1', 'spec=1 parent=2 db=2', 'a change of the Secret db'],
  ['a lost key, which gives other ids', 'x=1 y=1', 'spec=2 git=2 db=2', ''],
])('the causes with %s', ([, before, after, expected]) => {
  expect(causeOf(next(deployedWith(before), after))).toBe(expected);
});

test.for<[string, string, string, string]>([
  ['a restore', 'spec=2 parent=1 edit=1/1', 'spec=2 parent=1 velero=1/3', 'a change of the spec via kubectl-edit'],
  ['a commit for another App', 'git=2', 'git=2', 'commit b "Bump" by Ann'],
  ['another commit for this App', 'git=2', 'git=3', 'commit c "Later" by Bob'],
  ['a new label from the parent', 'spec=2 parent=2', 'spec=2 parent=3', 'the parent team/root at p "Bump" by Ann'],
  ['a commit, and new values had read other files', 'running=2 db=2', 'running=2 db=2', 'a change of the Secret db'],
])('the causes of a change that has waited through %s', ([, first, later, expected]) => {
  const app = appWith({ approval: 'manual' });
  const waited = next(deployedWith('spec=1 parent=1 git=1 running=1 db=1'), first, { app });
  expect(waited.deploys).toHaveLength(1);
  expect(next(waited, first, { app }).seenInputs).toBe(waited.seenInputs);
  const newer = { revision: 'c', commit: { author: 'Bob', subject: 'Later' } };
  const inputList = inputs(later).map((input) =>
    input.cause.revision ? { ...input, cause: { ...input.cause, ...newer } } : input,
  );
  const begun = next(waited, later, { newest: candidate('c', { inputList }) });
  expect(causeOf(begun)).toBe(expected);
  expect(begun.seenInputs?.waiting).toBeUndefined();
});

test.for<[string, object]>([
  ['git db', { revision: 'b', commit: COMMIT }],
  ['git parent', { revision: 'b', commit: COMMIT }],
  ['git running', {}],
  ['db edit', {}],
  ['parent', { revision: 'p', commit: COMMIT, ancestor: 'team/root' }],
])('the revision behind a deploy for %s', ([words, expected]) => {
  expect(revisionBehind(inputs(words).map(({ cause }) => cause))).toEqual(expected);
});

test('a record that lists no inputs gives no cause', () => {
  expect(next({ deploys: [deploy(1, 'a', 'Deployed')] }, 'spec=2 git=2').deploys?.[0]).toMatchObject({
    number: 2,
    causes: undefined,
  });
});

test.for<[string, string, string | undefined, string]>([
  ['is the one that the user sent', 'id-b', 'towline-cli', 'an approval by ann'],
  ['came after that one', 'other', 'towline-cli', 'an approval via towline-cli'],
  ['repeats that one, and is from kubectl', 'id-b', 'kubectl-annotate', 'an approval via kubectl-annotate'],
  ['was restored with its sender', 'id-b', 'velero', 'an approval by ann'],
  ['came after that one, from no known manager', 'other', undefined, 'an approval'],
])('a request that %s', ([, stated, manager, expected]) => {
  const app = appWith({ approval: 'manual' });
  const annotations = { ...withRequester({ 'towline.dev/approve': stated }, 'ann'), 'towline.dev/approve': 'id-b' };
  app.metadata.annotations = annotations;
  const written = ['towline.dev/approve', ...(manager === 'kubectl-annotate' ? [] : ['towline.dev/approve-by'])];
  const writers = manager ? [{ manager, spec: undefined, annotations: written }] : [];
  expect(causeOf(next(deployedWith('git=1'), 'git=1', { app, writers }))).toBe(expected);
});

test('a resume is the cause also if the release begins later, but not once a release has ended the hold', () => {
  const deploys = [deploy(2, 'a', 'Deployed', { kind: 'rollback', rollbackTo: 1 }), deploy(1, 'a', 'Deployed')];
  const resumed = withAnswer({ ...deployedWith('db=1'), deploys }, 'resume', 'x');
  const app = appWith({}, { resume: 'x' });
  expect(causeOf(next(resumed, 'db=1', { app }))).toBe('a resume');
  const kept = next(resumed, 'db=1', { app, newest: candidate('a', { isCurrent: true, inputList: inputs('db=1') }) });
  expect(causeOf(next(kept, 'db=2', { app }))).toBe('a change of the Secret db');
});

test('causes are masked and limited, and give way in a record that is full', () => {
  const words = (version: number): string =>
    ['git', ...Array.from({ length: 99 }, (_, index) => `${index}`.padEnd(300, 'x'))]
      .map((id) => `${id}=${version}`)
      .join(' ');
  let state = deployedWith(words(0));
  for (let round = 1; round <= 10; round++) state = next(state, words(round), { redactInputs: () => 'masked' });
  expect(causeOf(state)).toMatch(/^commit b "masked" by masked; a change of the ConfigMap 0x+…x+;/);
  expect(JSON.stringify(state.deploys?.flatMap(({ causes }) => causes ?? [])).length).toBeLessThan(4096);

  const record = { ...state, version: 1 as const, target: 'local', scopes: [] };
  expect(JSON.parse(recordText(record, appWith()))).toEqual(record);
  expect(recordText(record, appWith({}, { other: 'x'.repeat(250 * 1024) }))).not.toMatch(/causes|seen/);
});

test('a kind of cause from a newer Towline leaves the record readable', () => {
  const causes = [{ kind: 'Eclipse' }] as unknown as Cause[];
  expect(recordOf(appWithRecord({ deploys: [deploy(1, 'a', 'Deployed', { causes })] }))?.deploys).toHaveLength(1);
  expect(describeCauses(causes)).toBe('Eclipse');
});

test('a manager that owns a map does not own what others put into it', () => {
  const writers = writersOf([
    { manager: 'first', fieldsV1: { 'f:spec': { 'f:values': {}, 'f:fetch': {} } } },
    { manager: 'second', fieldsV1: { 'f:spec': { 'f:values': { '.': {}, 'f:a': {} } } } },
  ]);
  expect(Object.fromEntries(ownedValuesOf(writers, { fetch: [1], values: { a: 2 } }))).toEqual({
    first: [['.fetch', [1]]],
    second: [['.values.a', 2]],
  });
});
