import { describe, expect } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { Family } from '../../support/family.ts';
import { showingTag, startImages } from '../../support/images.ts';
import { configMap, secret } from '../../support/manifests.ts';
import { PUBLISHERS } from '../../support/servers/publishers.ts';
import { from, promote, release, runs, stage, waits } from '../../support/stages.ts';
import { ask, liveVersion } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';

describe.concurrent('a promotion', () => {
  test.for(['image', 'a Helm repository', 'a chart in a registry'] as const)(
    'of %s deploys what was verified, and not the newest',
    async (kind, { tenant }) => {
      const [source, unused] = await Promise.all([PUBLISHERS[kind](), tenant.repository('unused')]);
      const publish = (key: string): Promise<string> => source.publish(release(key, 'config/'));
      const first = await publish('1');
      await tenant.create(secret('login', source.secret));
      const spec = { fetch: [source.spec({ name: 'login' })], template: [{ nunjucks: { paths: ['config'] } }] };
      const staging = await stage(tenant, 'staging', unused, { ...spec, syncPeriod: '1h' });
      await runs(staging, first);
      await (await staging.change({ paused: true })).describes(/^Paused/);
      const second = await publish('2');
      const production = await stage(tenant, 'production', unused, { ...spec, promotion: from('staging') });
      await runs(production, first);
      expect(await liveVersion(tenant, 'production')).toBe('1');

      await staging.change({ paused: null });
      expect((await runs(production, second)).history?.[0]?.causes).toMatchObject([
        { kind: kind === 'image' ? 'Artifact' : 'Chart', revision: second },
        { kind: 'Promotion', name: `${tenant.namespace}/staging` },
      ]);
      expect((await promote(tenant, production, '1.9.9')).promotion?.refusal).toMatch(/has no (tag|version)/);
      await promote(tenant, production, first);
      await runs(production, first);
      expect(await liveVersion(tenant, 'production')).toBe('1');
    },
  );

  test("of imageTag runs only a verified image, in the App's own range", async ({ newTenant }) => {
    const [ours, theirs, images] = await Promise.all([newTenant(), newTenant(), startImages()]);
    const repository = await ours.repository('shop');
    const commit = await repository.commit(showingTag());
    images.push('1.0.0');
    const staging = await stage(theirs, 'staging', repository, { valuesFrom: [images.entry], syncPeriod: '1h' });
    await runs(staging, commit);
    await (await staging.change({ paused: true })).describes(/^Paused/);
    const second = images.push('1.1.0');
    const valuesFrom = [{ imageTag: { ...images.entry.imageTag, semver: '1.x' } }];
    const promotion = { from: [{ name: 'staging', namespace: theirs.namespace }] };
    const production = await stage(ours, 'production', repository, { valuesFrom, promotion });
    await runs(production, commit);
    expect(await liveVersion(ours)).toBe('1.0.0');
    await staging.change({ paused: null });
    await production.until(({ history }) => expect(history?.[0]?.images).toEqual([second]));

    images.push('2.0.0');
    await ask(theirs, staging, 'sync', 'a');
    await waits(production, /that spec.valuesFrom\[0].imageTag allows, which 2.0.0@sha256:\w{7} is not$/);
    expect((await promote(ours, production, '2.0.0')).promotion?.refusal).toContain('not among the versions');
    expect(await liveVersion(ours)).toBe('1.1.0');
    images.push('1.2.0');
    await promote(ours, production, '1.2.0');
    await production.until(({ history }) => expect(history?.[0]).toMatchObject({ promotedByHand: true }));
    expect(await liveVersion(ours)).toBe('1.2.0');
  });

  test('keeps the objects of a renamed stage until its successor, whose names differ, is promoted', async ({
    tenant,
  }) => {
    const family = await Family.of(tenant);
    const [old, renamed] = [
      family.app('old', 'old', { promotion: from('staging') }),
      family.app('new', 'new', { promotion: from('staging') }),
    ];
    await family.push({ root: [old.manifest], old: [configMap('of-old')] });
    await tenant.create(family.parent.manifest);
    await eventually(() => waits(old, /staging/));
    await promote(tenant, old);
    await old.ready();
    await family.push({ root: [renamed.manifest], old: null, new: [configMap('of-new')] });
    await old.until(({ deferred }) => expect(deferred?.[0]?.message).toContain('awaits its first promotion'));
    await promote(tenant, renamed);
    await tenant.gone(configMap('of-old'));
    await renamed.ready();
  });

  test('keeps an object that moves between two Apps, whichever of them is promoted first', async ({ newTenant }) => {
    const [tenant, earlier] = await Promise.all([newTenant(), newTenant()]);
    const family = await Family.of(tenant);
    const child = (name: string): ReturnType<typeof family.app> =>
      family.app(name, name, { promotion: { from: [{ name, namespace: earlier.namespace }] } });
    const [a, b] = [child('a'), child('b')];
    const [ofA, ofB, moved] = [configMap('of-a'), configMap('of-b'), configMap('moved')];
    await family.push({ root: [a.manifest, b.manifest], a: [ofA, moved], b: [ofB] });
    const gate = (name: string): ReturnType<typeof stage> =>
      stage(earlier, name, family.repository, {
        fetch: [{ git: { url: family.repository.url, subPath: name } }],
        values: undefined,
      });
    const [, stagingB] = await Promise.all([gate('a'), gate('b')]);
    await tenant.create(family.parent.manifest);
    await family.parent.ready();
    const uid = await tenant.uid(moved);
    const pause = async (app: typeof a): Promise<unknown> => (await app.change({ paused: true })).describes(/^Paused/);

    await pause(stagingB);
    await family.push({ a: [ofA], b: [ofB, moved] });
    await a.until(({ deferred }) => expect(deferred).toMatchObject([{ name: 'moved' }]));
    await stagingB.change({ paused: null });
    await b.ready();

    await pause(stagingB);
    await family.push({ a: [ofA, moved], b: [ofB] });
    // The earlier stages are no family, so the object must be handed over there.
    await earlier.delete(moved);
    await a.succeeded();
    expect((await b.get()).status?.componentsReady).toBe('2/2');
    await stagingB.change({ paused: null });
    await a.until(({ componentsReady }) => expect(componentsReady).toBe('2/2'));
    expect(await tenant.uid(moved)).toBe(uid);
  });
});
