import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { idOf, objectKey, type KubeObject } from '../../../src/api/object.ts';
import { joinTags, tagOf, type RemovalsRecord } from '../../../src/api/removals.ts';
import { parseAppSpec } from '../../../src/api/spec/app.ts';
import { applyOptionsOf } from '../../../src/api/spec/deploy.ts';
import { isChildKind, neededBy } from '../../../src/apply/removal/children.ts';
import { exceedsLimit, waitOf, withWait, withNews, type Removals } from '../../../src/apply/removal/limit.ts';
import { object, SEEDED } from './objects.ts';

const KEEP = { annotations: { 'towline.dev/prune': 'false' } };

const app = (name: string, metadata = {}, spec: JsonMap = {}): KubeObject =>
  object('App', { name, ...metadata }, { spec: { serviceAccountName: name, ...spec } });
const apps = (count: number, metadata = {}): KubeObject[] =>
  Array.from({ length: count }, (_, index) => app(`c${index}`, metadata));
const tagsOf = (objects: KubeObject[]): string[] => objects.map((one) => tagOf(objectKey(idOf(one))));
const namesOf = (objects: readonly KubeObject[] = []): string[] => objects.map(({ metadata }) => metadata.name);

test.for<[removed: number, of: number, limit: number | string | undefined, waits: boolean]>([
  [3, 3, undefined, false],
  [4, 4, undefined, true],
  [4, 19, undefined, true],
  [4, 20, undefined, false],
  [5, 20, undefined, true],
  [20, 100, undefined, false],
  [21, 100, undefined, true],
  [200, 1000, undefined, false],
  [201, 1000, undefined, true],
  [3, 100, '0%', false],
  [4, 100, '0%', true],
  [7, 100, '7%', false],
  [50, 10, '100%', false],
  [0, 5, 0, false],
  [1, 100, 0, true],
  [10, 10, 10, false],
  [11, 1000, 10, true],
])('removing %i of %i children under the limit %s waits: %s', ([removed, of, limit, waits]) => {
  expect(exceedsLimit(removed, of, limit)).toBe(waits);
});

test('a spec without the field gains none, and a bad value is named', () => {
  const parse = (apply: JsonMap): unknown =>
    applyOptionsOf(parseAppSpec({ serviceAccountName: 'a', fetch: [{ inline: { paths: {} } }], deploy: [{ apply }] }));
  expect(parse({})).not.toHaveProperty('pruneLimit');
  for (const pruneLimit of ['5', '101%', -1, 0.2, true]) expect(() => parse({ pruneLimit })).toThrow(/pruneLimit.*20%/);
});

test.for<[string, string, string[] | undefined, boolean]>([
  ['towline.dev/v1alpha1', 'App', ['towline'], true],
  ['towline.dev/v1alpha1', 'PredefinedApp', ['towline'], true],
  ['example.com/v1', 'Site', ['towline'], true],
  ['towline.dev/v1alpha1', 'HealthRule', ['towline'], false],
  ['kappctrl.k14s.io/v1alpha1', 'App', ['carvel'], false],
])('%s %s in the categories %s is a child: %s', ([apiVersion, kind, categories, isChild]) => {
  expect(isChildKind({ apiVersion, kind, categories })).toBe(isChild);
});

describe('what waits', () => {
  const [map, account] = [object('ConfigMap', { name: 'map' }), object('ServiceAccount', { name: 'c0' })];
  const four = namesOf(apps(4));
  const tags = (...objects: KubeObject[]): string | undefined => joinTags(tagsOf(objects));

  test.for<[string, RemovalsRecord, Partial<Removals>, string[]]>([
    ['four of ten, with all that left beside them', {}, { others: [map] }, [...four, 'map']],
    ['nothing, of twenty', { children: 20 }, { others: [map], rendered: 16 }, []],
    ['four of the sixteen that the last commit has just left', { children: 20 }, { rendered: 12 }, four],
    ['four of ten, although a hundred are added', {}, { rendered: 106 }, four],
    ['four of ten, with no count in the record', { children: undefined }, {}, four],
    ['nothing, if they are being deleted', {}, { children: apps(4, { deletionTimestamp: 'now' }) }, []],
    ['nothing, if one is approved', { approved: tags(app('c0')) }, {}, []],
    ['nothing, if one is of a closed pull request', { closed: tags(app('c0')) }, {}, []],
    ['children with noopDelete', {}, { children: four.map((name) => app(name, {}, { noopDelete: true })) }, four],
    ['nothing, if they are kept', {}, { children: apps(4, KEEP), others: [map] }, []],
    ['kept children that would lose an account', {}, { children: apps(4, KEEP), others: [account] }, [...four, 'c0']],
    ['a kept child, beside the others', {}, { children: [...apps(4), app('k', KEEP)] }, [...four, 'k']],
    ['no object of a closed pull request', { closed: tags(map) }, { others: [map] }, four],
    ['such an object, if a waiting child needs it', { closed: tags(account) }, { others: [account] }, [...four, 'c0']],
    ['no object that leaves later', { unapproved: tags(...apps(4)) }, { others: [map] }, four],
    ['an object that leaves later with a child', { unapproved: tags(...apps(3)) }, { others: [map] }, [...four, 'map']],
  ])('%s', ([, record, removals, names]) => {
    const all = { children: apps(4), others: [], rendered: 6, limit: undefined, ...removals };
    expect(namesOf(waitOf({ children: 10, ...record }, all)?.objects)).toEqual(names);
  });

  test('no renamed child', () => {
    const children = apps(5);
    const heldWith = (renamed: number): string[] => {
      const removals = { children, others: [], rendered: 5, limit: undefined };
      return namesOf(waitOf({ children: 5 }, { ...removals, renamed: new Set(children.slice(5 - renamed)) })?.objects);
    };
    expect([heldWith(1), heldWith(2)]).toEqual([four, []]);
  });
});

test('a child needs its places, its rights and what its spec names, and no namesake of those', () => {
  const record = { version: 1, target: 'local', scopes: ['Widget.example.com/shop'] };
  const annotations = { 'towline.dev/record': JSON.stringify(record) };
  const child = app('web', { annotations }, { cluster: { kubeconfigSecretRef: { name: 'web' } } });
  const crd = (kind: string): KubeObject =>
    object('CustomResourceDefinition', { name: kind }, { spec: { group: 'example.com', names: { kind } } });
  const bound = (name: string): KubeObject =>
    object(
      'ClusterRoleBinding',
      { name },
      {
        roleRef: { kind: 'ClusterRole', name },
        subjects: [{ kind: 'ServiceAccount', namespace: 'team', name }],
      },
    );
  const needed = [
    ...['team', 'shop'].map((name) => object('Namespace', { name })),
    ...['ServiceAccount', 'Secret', 'ClusterRole'].map((kind) => object(kind)),
    bound('web'),
    crd('Widget'),
  ];
  const others = [
    ...['Namespace', 'ConfigMap'].map((kind) => object(kind)),
    ...['ServiceAccount', 'Secret'].map((kind) => object(kind, { namespace: 'shop' })),
    bound('other'),
    crd('Gadget'),
  ];
  expect(neededBy([child], [...others, ...needed])).toEqual(needed);
});

describe('over any series of commits, approvals and crashes', () => {
  const NAMES = namesOf(apps(8));
  const step = fc.record({
    /** What the commit renders. Null for a run with no commit. */
    renders: fc.option(fc.subarray(NAMES), { freq: 2 }),
    /** How many ids back the annotation is set to. */
    approves: fc.option(fc.nat(2), { freq: 2 }),
    /** The agent is killed after so many deletes. */
    deletes: fc.oneof(fc.nat(3), fc.constant(Infinity)),
  });

  test('a child goes only within the limit or once shown and approved, never without its account, and then surely', () => {
    const seen = { approved: 0, stale: 0 };
    fc.assert(
      fc.property(fc.array(step, { maxLength: 14, size: 'max' }), fc.nat(3), (steps, limit) => {
        const [live, accounts] = [new Set(NAMES), new Set(NAMES)];
        const allowed = new Set<string>();
        const ids: string[] = [];
        let [record, rendered, shown, deploy]: [RemovalsRecord, string[], string[], number] = [{}, NAMES, [], 0];
        let approval: string | undefined;
        const accountOf = (name: string): KubeObject => object('ServiceAccount', { name });
        for (const { renders, approves, deletes } of steps) {
          if (approves !== null) approval = ids.at(-1 - approves);
          if (approval !== undefined && approval === record.request?.id) for (const name of shown) allowed.add(name);
          else if (approval !== undefined && record.request) seen.stale++;
          if (renders !== null) [rendered, deploy] = [renders, deploy + 1];
          for (const name of rendered) {
            live.add(name);
            accounts.add(name);
            allowed.delete(name);
          }
          const tags = new Set(tagsOf(rendered.flatMap((name) => [app(name), accountOf(name)])));
          record = withNews(record, { rendered: tags, approval });

          const left = (names: Set<string>): string[] => [...names].filter((name) => !rendered.includes(name));
          const children = left(live).map((name) => app(name));
          const removals = { children, others: left(accounts).map(accountOf), rendered: rendered.length, limit };
          const wait = waitOf(record, removals);
          const due = [...children, ...removals.others].filter((one) => !wait?.objects.includes(one));
          const going = namesOf(due.filter(({ kind }) => kind === 'App'));
          const unasked = left(live).filter((name) => !allowed.has(name));
          expect(going.sort()).toEqual(
            left(live)
              .filter((name) => allowed.has(name) || unasked.length <= limit)
              .sort(),
          );
          if (going.length > limit) seen.approved++;
          for (const { kind, metadata } of due.slice(0, deletes))
            (kind === 'App' ? live : accounts).delete(metadata.name);
          expect([...live].filter((name) => !accounts.has(name))).toEqual([]);

          // The verdict is saved only if the run reaches its end.
          if (deletes < due.length) continue;
          record = withWait(record, removals, wait, deploy);
          shown = record.request?.objects.flatMap(({ kind, name }) => (kind === 'App' ? name : [])) ?? [];
          if (record.request && ids.at(-1) !== record.request.id) {
            expect(ids).not.toContain(record.request.id);
            ids.push(record.request.id);
          }
        }
      }),
      SEEDED,
    );
    expect(Math.min(seen.approved, seen.stale)).toBeGreaterThan(20);
  });
});
