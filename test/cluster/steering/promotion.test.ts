import { describe, expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { AppStatus } from '../../../src/api/status.ts';
import { job } from '../../support/manifests.ts';
import { from, promote, release, runs, stage, waits } from '../../support/stages.ts';
import { ask, expectMendedTo, liveVersion } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { filesOf, type TestApp } from '../../support/test-app.ts';

/** No poll can wake an App with this. */
const UNPOLLED = { syncPeriod: '1h' };

function sees(app: TestApp, revision: string | undefined): Promise<AppStatus> {
  return app.until(({ promotion }) => expect(promotion?.from?.map(({ verified }) => verified)).toEqual([revision]));
}

describe.concurrent('promotion.from', () => {
  test('moves a commit through three stages, and stops at the one that fails', async ({ tenant }) => {
    const repository = await tenant.repository('shop');
    const first = await repository.commit(release('1'));
    const production = await stage(tenant, 'production', repository, { ...UNPOLLED, promotion: from('canary') });
    await production.condition({ type: 'Reconciling', reason: 'AwaitingPromotion' });
    await waits(production, /^waiting for the App canary to verify a revision: it does not exist$/);
    const fetch = [{ git: { url: repository.url.replace(/\.git$/, '.git/'), ref: 'main' } }];
    const canary = await stage(tenant, 'canary', repository, { ...UNPOLLED, fetch, promotion: from('staging') });
    const staging = await stage(tenant, 'staging', repository, { promotion: { soak: '1h' } });
    const { promotion } = await waits(canary, /^waiting for the App staging to verify \w{7}: it soaks until /);
    expect(promotion?.from).toMatchObject([{ verification: { revision: first, state: 'Soaking' } }]);
    expect([await liveVersion(tenant, 'canary'), await liveVersion(tenant, 'production')]).toEqual([
      undefined,
      undefined,
    ]);

    await staging.change({ promotion: null });
    expect((await runs(production, first)).promotion?.message).toBeUndefined();
    const inherited = await repository.commit({ 'NOTES.txt': '' });
    const { verified, history } = await runs(production, inherited);
    expect(history).toHaveLength(1);
    expect(verified?.sources).toEqual((await staging.get()).status?.verified?.sources);

    await repository.commit({ ...release('2'), ...filesOf([job('broken', 'crash')]) });
    await waits(canary, /^waiting for the App staging to verify \w{7}: it has failed \(Unhealthy\)$/);
    await production.change({ values: { stage: 'renamed' } });
    await runs(production, inherited);
    await expectMendedTo(tenant, '1', 'renamed');
    await runs(production, await repository.commit({ ...release('3'), 'app.yaml': null }));
    expect(await liveVersion(tenant, 'renamed')).toBe('3');
  });

  test('fetches nothing until there is a verdict, so a broken head fails no new App', async ({ tenant }) => {
    const repository = await tenant.repository('shop');
    await repository.commit({ 'map.yaml.njk': '{{ broken' });
    const production = await stage(tenant, 'production', repository, { promotion: from('staging') });
    const { attemptedRevision, failedRevisions, conditions } = await ask(tenant, production, 'sync', 'a');
    expect([attemptedRevision, failedRevisions, conditions?.[0]?.reason]).toEqual([
      undefined,
      undefined,
      'AwaitingPromotion',
    ]);
  });

  test('waits for the commit that has moved its folder', async ({ tenant }) => {
    const repository = await tenant.repository('shop');
    const first = await repository.commit(release('1', 'old/'));
    const at = (subPath: string): JsonMap => ({ fetch: [{ git: { url: repository.url, subPath } }] });
    const staging = await stage(tenant, 'staging', repository, at('old'));
    const production = await stage(tenant, 'production', repository, { ...at('old'), promotion: from('staging') });
    await runs(production, first);
    await (await production.change(at('new'))).describes(/^Reconciling: waiting for a verified .* no folder "new"$/);
    const moved = await repository.commit({ 'old/map.yaml.njk': null, ...release('2', 'new/') });
    await staging.change(at('new'));
    await runs(production, moved);
  });

  test('never goes back or aside by itself, but follows a force-push', async ({ tenant }) => {
    const repository = await tenant.repository('shop');
    const first = await repository.commit(release('1'));
    const staging = await stage(tenant, 'staging', repository);
    await runs(staging, first);
    const second = await repository.commit(release('2'));
    const production = await stage(tenant, 'production', repository);
    await Promise.all([runs(staging, second), runs(production, second)]);

    await ask(tenant, staging, 'rollback', '1/a');
    await production.change({ promotion: from('staging') });
    await sees(production, first);
    await runs(production, second);

    const feature = await repository.commit(release('feature'), { branch: 'feature' });
    await staging.change({ fetch: [{ git: { url: repository.url, ref: 'feature' } }] });
    await waits(
      production,
      new RegExp(`a revision that spec.fetch\\[0].git allows, which ${feature.slice(0, 7)} is not`),
    );
    await staging.remove();
    await repository.commit(release('3'));
    await waits(production, /it does not exist/);
    await expectMendedTo(tenant, '2', 'production');
    await runs(production, second);

    await repository.git('update-ref', 'refs/heads/main', first);
    await tenant.create(staging.manifest);
    await runs(production, first);
    expect(tenant.seen.filter(({ status }) => status?.appliedRevision === feature)).not.toContainEqual(
      expect.objectContaining({ metadata: expect.objectContaining({ name: 'production' }) }),
    );
  });

  test('keeps to approvals and holds', async ({ tenant }) => {
    const repository = await tenant.repository('shop');
    const first = await repository.commit(release('1'));
    const staging = await stage(tenant, 'staging', repository);
    const production = await stage(tenant, 'production', repository, { promotion: from('staging') });
    await runs(production, first);
    await production.change({ approval: 'manual' });
    const second = await repository.commit(release('2'));
    await production.until(({ pending }) => expect(pending?.revision).toBe(second));
    await ask(tenant, staging, 'rollback', '1/a');
    await production.until(({ pending }) => expect(pending).toBeUndefined());
    await ask(tenant, staging, 'resume', 'a');
    const { pending } = await production.until((status) => expect(status.pending?.revision).toBe(second));
    await ask(tenant, production, 'approve', pending?.id ?? '');
    await runs(production, second);

    await production.change({ approval: null });
    await ask(tenant, production, 'rollback', '1/a');
    await runs(production, first);
    await staging.remove();
    await waits(production, /it does not exist/);
    await tenant.create(staging.manifest);
    expect(await sees(production, second)).toMatchObject({ appliedRevision: first, hold: { heldBack: second } });
    expect((await runs(production, await repository.commit(release('3')))).hold).toBeUndefined();
  });

  test('is passed once by towline promote', async ({ tenant }) => {
    const repository = await tenant.repository('shop');
    const old = await repository.commit(release('old'));
    const first = await repository.commit(release('1'));
    const staging = await stage(tenant, 'staging', repository);
    const promotion = { ...from('staging'), soak: '1h' };
    const production = await stage(tenant, 'production', repository, { promotion });
    await runs(production, first);
    expect((await promote(tenant, staging)).promotion?.refusal).toContain('the App has no promotion.from');
    for (const missing of ['f'.repeat(40), 'abc1234', ' ', 'x'.repeat(70_000)]) {
      const refused = await promote(tenant, production, missing);
      expect(refused).toMatchObject({ appliedRevision: first, promotion: { refusal: expect.any(String) } });
    }
    await production.event(/^PromoteRefused: .*needs all 40 digits/);

    await promote(tenant, production, old);
    expect((await runs(production, old)).history?.[0]).toMatchObject({ promotedByHand: true });
    await production.change({ values: { stage: 'renamed' } });
    expect((await runs(production, old)).history?.[0]?.promotedByHand).toBeUndefined();
    await promote(tenant, production, first.slice(0, 7));
    await runs(production, first);

    await (await staging.change({ paused: true })).describes(/^Paused/);
    await production.change({ approval: 'manual' });
    const hotfix = await repository.commit(release('hotfix'));
    const { pending } = await promote(tenant, production);
    expect(pending).toMatchObject({ revision: hotfix, reason: 'AwaitingApproval' });
    await ask(tenant, production, 'approve', pending?.id ?? '');
    expect((await runs(production, hotfix)).history?.[0]).toMatchObject({ promotedByHand: true });

    await production.change({ approval: null, promotion: { soak: null } });
    await runs(production, hotfix);
    const next = await repository.commit(release('2'));
    await staging.change({ paused: null });
    expect((await runs(production, next)).history?.[0]?.promotedByHand).toBeUndefined();
  });

  test('tells of another namespace only what it has verified', async ({ newTenant }) => {
    const [ours, theirs] = await Promise.all([newTenant(), newTenant()]);
    const [repository, secret] = await Promise.all([ours.repository('shop'), theirs.repository('secret')]);
    const [first, hidden] = await Promise.all([repository.commit(release('1')), secret.commit({ 'NOTES.txt': '' })]);
    const promotion = { from: [{ name: 'staging', namespace: theirs.namespace }] };
    const production = await stage(ours, 'production', repository, { ...UNPOLLED, promotion });
    const { promotion: missing } = await waits(production, /^waiting for the App t-\w+\/staging to verify a revision$/);

    const fetch = [{ git: { url: secret.url } }, { git: { url: repository.url } }];
    const staging = await stage(theirs, 'staging', repository, { fetch, promotion: { soak: '1h' } });
    await staging.until(({ verification }) => expect(verification?.state).toBe('Soaking'));
    expect((await ask(ours, production, 'sync', 'a')).promotion).toEqual(missing);
    await staging.change({ promotion: null });
    expect((await runs(production, first)).promotion?.from).toEqual([{ ...promotion.from[0], verified: first }]);
    expect(JSON.stringify([ours.seen, await production.events()])).not.toMatch(
      new RegExp(`${hidden.slice(0, 7)}|soaks`),
    );
  });

  test('names a cycle, and an App with no common source', async ({ tenant }) => {
    const [repository, other] = await Promise.all([tenant.repository('shop'), tenant.repository('other')]);
    const [first] = await Promise.all([repository.commit(release('1')), other.commit(release('1'))]);
    const staging = await stage(tenant, 'staging', repository, { dependsOn: [{ name: 'production' }] });
    const production = await stage(tenant, 'production', repository, { promotion: from('staging') });
    const cycle = ['production', 'staging', 'production'].map((name) => `${tenant.namespace}/${name}`);
    expect(await production.failed('PromotionCycle')).toContain(cycle.join(' -> '));
    const stranger = await stage(tenant, 'stranger', other, { promotion: from('staging') });
    expect(await stranger.failed('NoCommonSource')).toContain('spec.promotion.from[0]: the App staging has no git');
    await staging.change({ dependsOn: null });
    await runs(production, first);
    expect(await liveVersion(tenant, 'stranger')).toBeUndefined();
  });

  test('leaves a source that is not common at its head, and a dependency that is further on is no obstacle', async ({
    tenant,
  }) => {
    const [repository, settings] = await Promise.all([tenant.repository('shop'), tenant.repository('settings')]);
    const [first, own] = await Promise.all([repository.commit(release('1')), settings.commit({ 'NOTES.txt': '1' })]);
    const staging = await stage(tenant, 'staging', repository);
    await runs(staging, first);
    await (await staging.change({ paused: true })).describes(/^Paused/);
    const second = await repository.commit({ ...release('2'), 'new/NOTES.txt': '' });
    await runs(await stage(tenant, 'base', repository), second);

    const fetch = [{ git: { url: repository.url } }, { git: { url: settings.url } }];
    const valuesFrom = [{ folders: { match: ['*'], targetPath: 'folders' } }];
    const spec = { fetch, valuesFrom, dependsOn: [{ name: 'base' }], promotion: from('staging') };
    const production = await stage(tenant, 'production', repository, spec);
    expect((await runs(production, `${first},${own}`)).generated).toMatchObject([{ count: 0 }]);
    await runs(await stage(tenant, 'top', repository, { dependsOn: [{ name: 'production' }] }), second);
    await runs(production, `${first},${await settings.commit({ 'NOTES.txt': '2' })}`);
  });
});
