import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import type { PromotedRevision } from '../../../src/api/promotion.ts';
import type { ReleaseState } from '../../../src/api/record.ts';
import { parseAppSpec } from '../../../src/api/spec/app.ts';
import type { AppStatus, Condition, HistoryEntry, Hold } from '../../../src/api/status.ts';
import type { SourceRevision } from '../../../src/api/verdict.ts';
import { refuseCycle } from '../../../src/app/gates/cycles.ts';
import { dependencyWait } from '../../../src/app/gates/dependencies.ts';
import { chooseRevision, offeredBy } from '../../../src/app/promotion/choose.ts';
import type { PromotionFacts } from '../../../src/app/promotion/observe.ts';
import { pinnableSourcesOf, type PinnableSource } from '../../../src/app/promotion/sources.ts';
import { stageOf } from '../../../src/app/promotion/stages.ts';
import { commonSourcesOf, pinsOf, standingsOf } from '../../../src/app/promotion/standing.ts';
import { isBehindHold } from '../../../src/app/promotion/state.ts';
import { promotionStatusOf } from '../../../src/app/promotion/status.ts';
import { appWith, deploy, factsOf } from './facts.ts';

const SHOP = 'https://example.com/shop.git';
const DIGEST = `sha256:${'a'.repeat(64)}`;
const MAIN = ['refs/heads/main', 'HEAD'];

const git = (url: string, rest: JsonMap = {}): JsonMap => ({ git: { url, ...rest } });
const image = (url: string, rest: JsonMap = {}): JsonMap => ({ image: { url, ...rest } });
const chart = (url: string, version?: string, name = 'shop'): JsonMap => ({
  helmChart: { name, version, repository: { url } },
});
const imageTag = (rest: JsonMap): JsonMap => ({ imageTag: { url: 'example.com/shop', targetPath: 'image', ...rest } });

function sourceOf(entry: JsonMap): PinnableSource {
  const spec = 'imageTag' in entry ? { fetch: [{ inline: { paths: {} } }], valuesFrom: [entry] } : { fetch: [entry] };
  return pinnableSourcesOf(appWith(spec).spec)[0] as PinnableSource;
}

/** Commit number `n` of the shop's main branch. */
function commit(n: number, fields: Partial<SourceRevision> = {}): SourceRevision {
  return { source: sourceOf(git(SHOP)).source, revision: `c${n}`, seen: n, refs: MAIN, ...fields };
}

describe('a common source', () => {
  test.each([
    [true, git(SHOP), git('git@example.com:shop', { subPath: 'production', ref: 'main' })],
    [true, git('https://example.com:3000/Shop/'), git('ssh://git@example.com:2222/shop.git')],
    [false, git(SHOP), git('https://example.com/fork/shop.git')],
    [true, image('nginx:1'), image(`oci://docker.io/library/nginx@${DIGEST}`)],
    [false, image('example.com:5000/shop'), image('example.com:5001/shop')],
    [true, image('example.com/shop'), imageTag({ semver: '1.x' })],
    [false, image('example.com/shop'), git('https://example.com/shop')],
    [true, chart('https://example.com/charts/?sig=a'), chart('https://example.com/charts', '1.x')],
    [true, chart('oci://example.com/charts/'), chart('oci://example.com/charts')],
    [false, chart('https://example.com/charts'), chart('https://example.com/charts', undefined, 'other')],
  ])('%s: %j and %j', (isCommon, a, b) => {
    expect(sourceOf(a).source === sourceOf(b).source).toBe(isCommon);
  });

  test.each([
    [true, git(SHOP), 'c', MAIN],
    [true, git(SHOP, { ref: 'origin/main' }), 'c', MAIN],
    [false, git(SHOP), 'c', ['refs/heads/feature']],
    [false, git(SHOP, { ref: 'main' }), 'c', ['refs/heads/master', 'HEAD']],
    [false, git(SHOP, { ref: 'main' }), 'c', undefined],
    [true, git(SHOP, { ref: 'A'.repeat(40) }), 'a'.repeat(40), MAIN],
    [false, git(SHOP, { ref: 'a'.repeat(40) }), 'b'.repeat(40), MAIN],
    [true, git(SHOP, { refSelection: { semver: { constraints: '1.x' } } }), 'c', ['refs/tags/v1.2.0']],
    [false, git(SHOP, { refSelection: { semver: { constraints: '1.x' } } }), 'c', ['refs/tags/v1.2.0-rc.1']],
    [false, git(SHOP, { refSelection: { semver: {} } }), 'c', MAIN],
    [true, image('example.com/shop'), `latest@${DIGEST}`, undefined],
    [false, image('example.com/shop:stable'), `edge@${DIGEST}`, undefined],
    [true, image(`example.com/shop@${DIGEST}`), `edge@${DIGEST}`, undefined],
    [
      false,
      image('example.com/shop', { tagSelection: { semver: { constraints: '1.x' } } }),
      `2.0.0@${DIGEST}`,
      undefined,
    ],
    [true, chart('oci://example.com/charts', '1.2.0+a'), `1.2.0_a@${DIGEST}`, undefined],
    [true, chart('https://example.com/charts', '~1.2'), '1.2.9', undefined],
    [false, chart('https://example.com/charts', '1.2.0'), `1.2.1@${DIGEST}`, undefined],
    [false, imageTag({ pattern: '^main-(\\d+)$' }), `pr-7@${DIGEST}`, undefined],
  ])('%s: %j takes %s of %j', async (isTaken, entry, revision, refs) => {
    expect(await sourceOf(entry).accepts({ revision, refs })).toBe(isTaken);
  });
});

describe('the choice', () => {
  const hand = (n: number, head: number, ...passedOver: string[]): PromotedRevision => ({
    ...commit(n),
    field: '',
    time: 10,
    head: `c${head}`,
    passedOver,
  });

  test.each([
    ['nothing is verified or deployed', undefined, undefined, undefined, undefined],
    ['nothing is verified', undefined, commit(2), undefined, 'c2'],
    ['a later revision is verified', commit(3), commit(2), undefined, 'c3'],
    ['an earlier one is', commit(1), commit(2), undefined, 'c2'],
    ['an earlier one is the newest again', commit(1, { seen: 3 }), commit(2), undefined, 'c1'],
    ['the stages lag behind a promotion by hand', commit(3), commit(2), hand(4, 5), 'c4'],
    ['they reach the head of that time', commit(5), commit(2), hand(4, 5), 'c5'],
    ['a restart renews the revision that was left by hand', commit(5, { seen: 11 }), commit(5), hand(1, 5, 'c5'), 'c1'],
    ['a stage with a fixed version is recreated', commit(2, { seen: 11 }), commit(4), hand(4, 4, 'c2'), 'c4'],
    ['a commit follows the promotion by hand', commit(11), commit(1), hand(1, 5, 'c5'), 'c11'],
  ])('when %s', (_, offered, deployed, byHand, expected) => {
    expect(chooseRevision({ offered, deployed, byHand })?.revision).toBe(expected);
  });

  test('never goes back, ahead of a stage, or to a commit that one failed on, and ends at the head', () => {
    const step = fc.record({
      action: fc.constantFrom('push', 'poll', 'verify', 'verify', 'fail', 'restart', 'rollback', 'recreate'),
      at: fc.nat(2),
    });
    type Model = { polled?: SourceRevision; verified?: SourceRevision; earlier: SourceRevision[]; failed: string[] };
    const numberOf = (revision: SourceRevision | undefined): number => Number(revision?.revision.slice(1) ?? -1);
    const property = fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
      const stages = [0, 1, 2].map((): Model => ({ earlier: [], failed: [] }));
      // `middle` follows the three stages, and `last` follows it and the first of them.
      let [head, middle, last]: [number, SourceRevision?, SourceRevision?] = [0];
      const ending = [0, 1, 2].flatMap((at) => ['poll', 'verify'].map((action) => ({ action, at })));
      for (const [time, { action, at }] of [...steps, { action: 'push', at: 0 }, ...ending].entries()) {
        const stage = stages[at] as Model;
        const { polled } = stage;
        if (action === 'push') head++;
        if (action === 'restart' || (action === 'poll' && numberOf(polled) !== head)) {
          stage.polled = commit(head, { seen: time });
        }
        if (action === 'verify' && polled) {
          stage.earlier.push((stage.verified = polled));
          stage.failed = stage.failed.filter((revision) => revision !== polled.revision);
        }
        if (action === 'fail' && polled && numberOf(polled) !== numberOf(stage.verified))
          stage.failed.push(polled.revision);
        if (action === 'rollback') {
          stage.failed.push(...stage.earlier.splice(-1).map(({ revision }) => revision));
          stage.verified = stage.earlier.at(-1);
        }
        if (action === 'recreate') stages[at] = { earlier: [], failed: [] };

        const follow = (
          deployed: SourceRevision | undefined,
          from: Omit<Model, 'earlier'>[],
        ): SourceRevision | undefined => {
          const offered = offeredBy(from.map(({ verified, failed }) => ({ verified, failed })));
          const chosen = chooseRevision({ offered, deployed, byHand: undefined });
          if (numberOf(chosen) === numberOf(deployed)) return chosen;
          expect(numberOf(chosen)).toBeGreaterThan(numberOf(deployed));
          expect(numberOf(chosen)).toBe(Math.min(...from.map(({ verified }) => numberOf(verified))));
          expect(from.flatMap(({ failed }) => failed)).not.toContain(chosen?.revision);
          return chosen;
        };
        middle = follow(middle, stages);
        last = follow(last, [{ verified: middle, failed: [] }, stages[0] as Model]);
      }
      expect([numberOf(middle), numberOf(last)]).toEqual([head, head]);
    });
    fc.assert(property, { seed: 14, numRuns: 300 });
  });
});

describe('an App with promotion.from', () => {
  const SETTINGS = git('https://example.com/settings.git');
  const settings = (n: number): SourceRevision => commit(n, { source: sourceOf(SETTINGS).source, revision: `s${n}` });

  function upstream(sources: SourceRevision[], status: AppStatus = {}, spec: JsonMap = {}): App {
    const verified = { revision: sources.map(({ revision }) => revision).join(), sources, number: 1, time: '' };
    return { ...appWith(spec), status: { verified: sources.length > 0 ? verified : undefined, ...status } };
  }

  /** The keys of `from` are `NAME` or `NAME.NAMESPACE`. */
  async function observed(
    from: Record<string, App | undefined>,
    state: ReleaseState = {},
    fields: JsonMap = {},
  ): Promise<{ app: App; promotion: PromotionFacts; pins: string[] }> {
    const ids = Object.keys(from).map((key) => ({
      name: key.split('.')[0] ?? '',
      namespace: key.split('.')[1] ?? 'team',
    }));
    const app = appWith({ ...fields, promotion: { from: ids } });
    const spec = parseAppSpec(app.spec);
    const own = pinnableSourcesOf(spec).map(({ source }) => source);
    const stages = ids.map((id, index) => stageOf(id, { app: Object.values(from)[index] }, 'team', own));
    const standings = await standingsOf(spec, stages, state, {});
    const [pins, common] = [pinsOf(standings), commonSourcesOf(spec, stages, state)];
    return {
      app,
      promotion: { stages, standings, pins, common, isPolled: false },
      pins: pins.map((pin) => pin.revision),
    };
  }

  const soaking: AppStatus = { verification: { revision: 'c3', state: 'Soaking', message: 'it soaks until noon' } };
  const rolledBack = (...failedRevisions: string[]): AppStatus => ({ ...soaking, failedRevisions, hold: {} as Hold });
  const running = (...sources: SourceRevision[]): ReleaseState => ({
    deploys: [deploy(1, 'c1', 'Deployed', { sources })],
  });

  test.each([
    [{ a: upstream([commit(2)]) }, 'c2', undefined],
    [{ a: upstream([], { verification: { revision: 'c1', state: 'Failed', message: '' } }) }, 'c1', undefined],
    [{ a: upstream([], rolledBack('c1')) }, 'c1', undefined],
    [{ a: upstream([], rolledBack('c4')) }, 'c1', 'a to verify c3: it soaks until noon'],
    [{ a: upstream([commit(2)], soaking) }, 'c2', 'a to verify c3: it soaks until noon'],
    [{ 'a.other': upstream([commit(2)], soaking) }, 'c2', undefined],
    [{ a: upstream([commit(3)]), b: upstream([commit(2)]) }, 'c2', 'b to verify c3'],
    [{ a: upstream([commit(3)], { failedRevisions: ['c2'] }), b: upstream([commit(2)]) }, 'c1', 'b to verify c3'],
    [{ a: upstream([commit(3)]), b: upstream([]) }, 'c1', 'b to verify a revision'],
    [{ a: upstream([], soaking), b: undefined }, 'c1', 'b and 1 more to verify a revision: it does not exist'],
  ])('chooses and says what it waits for: %#', async (from, pin, awaited) => {
    const { app, promotion, pins } = await observed(from, running(commit(1)));
    expect(pins).toEqual([pin]);
    expect(promotionStatusOf({}, factsOf(app, { promotion }))?.message).toBe(
      awaited && `waiting for the App ${awaited}`,
    );
  });

  test('names the image that a stage soaks or has failed on', async () => {
    const images = ['example.com/web:2@sha256:2'];
    const failed = { type: 'ReconcileFailed', status: 'True', reason: 'Unhealthy' } as Condition;
    const statuses: AppStatus[] = [
      { verification: { revision: 'c1', images, state: 'Soaking', message: 'it soaks' } },
      { attemptedRevision: 'c1', conditions: [failed], history: [{ images } as HistoryEntry] },
    ];
    for (const status of statuses) {
      const { app, promotion } = await observed({ a: upstream([commit(1)], status) }, running(commit(2)));
      expect(promotionStatusOf({}, factsOf(app, { promotion }))?.message).toMatch(/to verify c1 with web:2.*: it /);
    }
  });

  test('cannot tell an App of another namespace that has verified none of its sources from a missing one', async () => {
    const unrelated = upstream([settings(1)], { failedRevisions: ['c1'] }, { fetch: [SETTINGS] });
    const deleted = { ...upstream([commit(2)]), metadata: { ...appWith().metadata, deletionTimestamp: 'now' } };
    const { promotion: missing } = await observed({ 'a.other': undefined });
    for (const app of [upstream([], soaking), unrelated, deleted]) {
      expect((await observed({ 'a.other': app })).promotion.stages).toEqual(missing.stages);
    }
  });

  test('pins a source that is common, was so before, or may be', async () => {
    const [both, state] = [{ fetch: [git(SHOP), SETTINGS] }, running(commit(1), settings(1))];
    expect((await observed({ a: upstream([commit(2)]) }, state, both)).pins).toEqual(['c2']);
    expect((await observed({ a: undefined }, state, both)).pins).toEqual(['c1', 's1']);
    const gained = await observed({ a: upstream([commit(2)], {}, both) }, state, both);
    expect(gained.pins).toEqual(['c2', 's1']);
    const remembered = { ...state, promotion: { common: gained.promotion.common } };
    expect((await observed({ a: upstream([commit(2)]) }, remembered, both)).pins).toEqual(['c2', 's1']);
    expect((await observed({ b: upstream([commit(2)]) }, remembered, both)).pins).toEqual(['c2']);
  });

  test('may deploy nothing once its own range excludes what it runs', async () => {
    const url = 'https://example.com/charts';
    const old = { source: sourceOf(chart(url)).source, revision: '1.0.0', seen: 1 };
    const from = { a: upstream([old], {}, { fetch: [chart(url)] }) };
    expect((await observed(from, running(old), { fetch: [chart(url, '1.x')] })).pins).toEqual(['1.0.0']);
    expect((await observed(from, running(old), { fetch: [chart(url, '2.x')] })).pins).toEqual([]);
  });

  test('keeps a deploy and a hold from before there were promotions', async () => {
    const deploys = [deploy(3, 'c1', 'Deployed', { kind: 'rollback', rollbackTo: 1 }), deploy(2, 'c2', 'Deployed')];
    const state = { deploys, hold: { revision: 'c2', release: 'id-c2', recipe: deploys[0]?.recipe ?? '' } };
    const kept = await observed({ a: undefined }, state);
    expect([kept.pins, isBehindHold(state, kept)]).toEqual([['c1'], true]);
    const fixed = await observed({ a: upstream([commit(3, { seen: Date.parse('2026-04-01') })]) }, state);
    expect([fixed.pins, isBehindHold(state, fixed)]).toEqual([['c3'], false]);
  });

  test.each([
    [1, true],
    [2, false],
    [3, false],
  ])('is pinned to commit 2, and waits for a dependency at commit %i: %s', (n, waits) => {
    const ready = { type: 'Ready', status: 'True', observedGeneration: 1 } as Condition;
    const dependency = upstream([commit(n)], { appliedRevision: `c${n}`, conditions: [ready] });
    const pins = [{ ...commit(2), field: 'spec.fetch[0].git' }];
    const message = dependencyWait(
      appWith({ dependsOn: [{ name: 'base' }] }),
      pins,
      (key) => (key === 'team/base' ? dependency : undefined),
      pins,
    );
    expect(message?.endsWith('it has not deployed this commit yet') ?? false).toBe(waits);
  });

  test('cannot follow itself, but may follow its namesake in another cluster', () => {
    const check = (cluster?: JsonMap): void =>
      refuseCycle(appWith({ promotion: { from: [{ name: 'shop', cluster }] } }), () => undefined);
    expect(check).toThrow('team/shop -> team/shop. Remove one of these promotion.from or dependsOn entries.');
    expect(() => check({ kubeconfigSecretRef: { name: 'staging' } })).not.toThrow();
  });
});
