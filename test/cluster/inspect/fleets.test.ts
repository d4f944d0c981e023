import type { Locator } from 'playwright-core';
import { describe, expect } from 'vitest';
import { ANNOTATION, annotationOf, LABEL } from '../../../src/api/marks.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import type { DeployRecord } from '../../../src/api/record.ts';
import { withAnswer } from '../../../src/api/requests.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import type { Detail } from '../../../src/api/view.ts';
import type { DiffReport } from '../../../src/cli/commands/diff/generated.ts';
import { openPage, shows } from '../../support/browser.ts';
import { cluster } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { eventually } from '../../support/eventually.ts';
import { annotated, appOf, configMap, job, secret, withMetadata } from '../../support/manifests.ts';
import { startRegistry } from '../../support/servers/registry.ts';
import { liveVersion, pendingOn, towlineIn, version } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import { MAIN } from '../../support/towline.ts';
import { startUi } from '../../support/ui.ts';
import { readerOf } from '../../support/user.ts';
import { actionsOf, changedLinesOf, diff, folderOf } from '../preview/rig.ts';

const MARKUP = '<img src=x onerror=alert(1)>';

/** All that a command prints, which must exit with this code. */
async function said(tenant: Tenant, line: string, code = 0): Promise<string> {
  const { stdout, stderr, ...result } = await towlineIn(tenant, ...line.split(' '));
  expect(result.code, stderr + stdout).toBe(code);
  return stderr + stdout;
}

function loopOver(list: string, object: KubeObject): string {
  return `{% for item in values.${list} %}\n---\n${toYaml(object)}{% endfor %}`;
}

describe.concurrent('the command line', () => {
  test('explains a parent, and approves the removals that wait', async ({ tenant }) => {
    const paths = { 'a.yaml.njk': '{% raw %}' + JSON.stringify(configMap('of-{{ app.name }}')) + '{% endraw %}' };
    const root = {
      'root/apps.yaml.njk': loopOver('apps', appOf('{{ item.name | slug }}', { fetch: [{ inline: { paths } }] })),
      'root/clusters.yaml.njk': loopOver('clusters', configMap('for-{{ item.name }}')),
    };
    const folders = (...names: string[]): Record<string, string> =>
      Object.fromEntries(names.map((name) => [`apps/${name}/README`, '']));
    const clusterSecret = (name: string): KubeObject =>
      withMetadata(secret(name), { labels: { 'towline.dev/cluster': '' } });
    await tenant.create(clusterSecret('eu'));
    const repository = await tenant.repository('fleet');
    const parent = tenant.handle('fleet', repository, {
      fetch: [{ git: { url: repository.url, subPath: 'root' } }],
      valuesFrom: [{ folders: { match: ['apps/*'], targetPath: 'apps' } }, { clusters: { targetPath: 'clusters' } }],
      deploy: [{ apply: { pruneLimit: 1 } }],
    });
    await tenant.create((await parent.push({ ...root, ...folders('a', 'b', 'c') })).manifest);
    await parent.succeeded();
    expect(await said(tenant, 'status fleet')).toMatch(
      /^Generated\n {2}values.apps: 3 folders found \(apps\/\*\)\n {4}apps\/a\n.*1 cluster found.*\n {4}eu\n/ms,
    );
    expect(await said(tenant, 'get fleet')).not.toContain('VERIFIED');
    expect(await said(tenant, 'diff fleet')).toMatch(/3 folders found.*\n\n.*1 cluster found.*\n\n.*no change/);

    const checkout = folderOf({
      ...root,
      ...folders('a', 'd'),
      'us.yaml': [parent.manifest, clusterSecret('us')].map(toYaml).join('---\n'),
    });
    const local: DiffReport = await diff(tenant, ['-f', `${checkout}/us.yaml`, checkout], 1);
    expect(actionsOf(local)).toEqual({ b: 'prune', c: 'prune', d: 'create', 'for-us': 'create' });
    expect(local.generated).toMatchObject([{ added: ['apps/d'], removed: ['apps/b', 'apps/c'] }, { added: ['us'] }]);
    expect(await said(tenant, `diff fleet ${checkout}`, 1)).toMatch(/^prune App \S+\/b .*towline approve.*pruneLimit/m);
    const KUBECONFIG = await readerOf(tenant, 'apps');
    const refused = await towline(['diff', 'fleet'], { env: { KUBECONFIG } });
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/clusters.*Secrets/is) });

    const first = parent.revision;
    await pendingOn(await parent.push({ 'apps/b': null, 'apps/c': null }), 'AwaitingApproval');
    const back: DiffReport = await diff(tenant, ['fleet', '--ref', first ?? ''], 0);
    expect(back.generated?.[0]).toMatchObject({ added: ['apps/b', 'apps/c'], removed: [] });
    // That folder is no repository, and the status is not trusted while something waits, so the host is asked.
    const unexplained: DiffReport = await diff(tenant, ['fleet', checkout], 1);
    expect(unexplained.generated?.map(({ added }) => added)).toEqual([['apps/d'], undefined]);
    expect(await said(tenant, 'sync fleet', 2)).toMatch(/waiting for approval.*2 of 3 child Apps/);
    expect(await said(tenant, 'status fleet')).toMatch(
      /: Ready, AwaitingApproval\n.*removals wait.*Remove App\/b.*approve fleet/s,
    );
    expect(await said(tenant, 'approve fleet')).toMatch(
      /^Approved the removals .*App\/b\n.*App\/c\n.*Nothing is left/s,
    );
    expect(await tenant.present(appOf('a', {}), appOf('b', {}), appOf('c', {}))).toEqual(['a']);
  });

  test('says what each stage runs and waits for, and promotes by hand', async ({ tenant }) => {
    const smoke = annotated(job('smoke-{{ app.name }}'), { 'towline.dev/plan': 'smoke' });
    const files = (key: string): Record<string, string> => ({
      'app.yaml.njk': [version(key, '{{ app.name }}'), smoke].map(toYaml).join('---\n'),
    });
    const staging = await tenant.deployed(files('1'), { name: 'staging', promotion: { plan: 'smoke' } });
    const { repository, revision: first = '' } = staging;
    const production = tenant.handle('production', repository, {
      fetch: [{ git: { url: repository.url } }],
      promotion: { from: [{ name: 'staging' }] },
    });
    await tenant.create(production.manifest);
    await production.until(({ appliedRevision }) => expect(appliedRevision).toBe(first));
    expect(await said(tenant, 'sync production')).toMatch(/deployed \w+\. It takes a newer revision once/);
    expect(await said(tenant, 'run staging smoke')).toMatch(/plan smoke succeeded\n$/);

    await staging.change({ promotion: { soak: '1h', plan: null } });
    const { revision: second = '' } = await staging.push(files('2'));
    const { verification: { until = '' } = {} } = await staging.until(({ verification }) =>
      expect(verification).toMatchObject({ revision: second, state: 'Soaking' }),
    );
    const [one, two] = [first.slice(0, 7), second.slice(0, 7)];
    expect(await said(tenant, 'sync staging')).toMatch(`deployed ${two}. It is not verified: it soaks until ${until}`);
    await production.describes(new RegExp(until));
    expect(await said(tenant, 'sync production', 2)).toMatch(new RegExp(`waiting for .*staging.* stays at ${one}`));
    const table = await said(tenant, 'get');
    expect(table).toMatch(/^NAME +STATE +OBJECTS +REVISION +VERIFIED /);
    expect(table).toMatch(new RegExp(`^production +Ready,AwaitingPromotion +1/1 +${one} +${one} .*${until}`, 'm'));
    expect(table).toMatch(new RegExp(`^staging +Ready,Soaking +1/1 +${two} +${one} .*${until}`, 'm'));
    expect(await said(tenant, 'status production')).toMatch(
      new RegExp(`Promoted from +\\S+/staging has verified ${one}.*${until}`),
    );
    expect(JSON.parse(await said(tenant, 'status staging -o json')) as Detail).toMatchObject({
      verified: { revision: first },
      verification: { revision: second, state: 'Soaking', until },
    });
    expect(await said(tenant, 'diff production')).toMatch(
      new RegExp(`has been promoted.*\n.* with ${first}: no change`),
    );
    const ahead = await diff(tenant, ['production', '--ref', 'main'], 1);
    expect(changedLinesOf(ahead, 'production')).toEqual(['-key: "1"', '+key: "2"']);
    expect(ahead.notes).toEqual(['this change is deployed only once staging has verified it']);

    await pendingOn(await staging.push(files('3')), 'Soaking');
    const advice = new RegExp(`soak to end.*${until}.*towline sync staging -n \\S+ --force`);
    expect(await said(tenant, 'sync staging', 2)).toMatch(advice);
    expect(await said(tenant, 'approve staging', 1)).toMatch(advice);
    expect(await said(tenant, 'status staging')).toMatch(/^Waiting for the soak to end: .*\n.*by itself/m);

    expect(await said(tenant, 'promote staging', 1)).toMatch('the App has no promotion.from');
    expect(await said(tenant, 'promote production absent', 1)).toMatch(/^towline: nothing was promoted: .*absent/m);
    expect(await said(tenant, `promote production ${two}`)).toMatch(new RegExp(`: deployed ${two}\n$`));
    expect(await liveVersion(tenant, 'production')).toBe('2');
    expect(await said(tenant, 'history production')).toMatch(
      new RegExp(`^2 +${two} .* promoted by hand +a commit; a manual promotion by .*\n1 +${one} (?!.*hand)`, 'm'),
    );
    await production.change({ paused: true });
    expect(await said(tenant, 'promote production', 2)).toMatch('the App is paused');
    await (await production.change({ paused: null, approval: 'manual' })).succeeded();
    expect(await said(tenant, 'promote production', 2)).toMatch(
      `waiting for approval of ${staging.revision?.slice(0, 7)}`,
    );
    await said(tenant, 'approve production');
    expect(await liveVersion(tenant, 'production')).toBe('3');
  });

  test("does not wait for a plan whose result the agent's own plan has replaced", async ({ tenant }) => {
    // No agent serves this shard, so the test writes the record that one would.
    const app = withMetadata(appOf('app', { fetch: [{ inline: { paths: { a: '' } } }] }), {
      labels: { [LABEL.shard]: tenant.namespace },
    });
    await tenant.create(app);
    const answer = eventually(async () => {
      const request = annotationOf(await tenant.live(app), ANNOTATION.run);
      expect(request).toBeDefined();
      const plan = { name: 'plan smoke', id: 'smoke/deploy-2', attempt: 'a', done: [], ofDeploy: 2 };
      const record: DeployRecord = { version: 1, target: 'local', scopes: [], runs: { plan } };
      const annotations = { [ANNOTATION.record]: JSON.stringify(withAnswer(record, 'run', request)) };
      await tenant.patch(app, { metadata: { annotations } });
    });
    const [output] = await Promise.all([said(tenant, 'run app backup', 1), answer]);
    expect(output).toMatch('the agent has started promotion.plan since');
  });

  test('and the page name the image of each deploy, and what was generated', async ({ tenant }) => {
    const registry = await startRegistry();
    const publish = async (tag: string): Promise<string> =>
      `shop:${tag}@${(await registry.push(`team/shop:${tag}`, { tag })).slice('sha256:'.length).slice(0, 7)}`;
    const old = await publish('1.0.0');
    const imageTag = { url: `${registry.host}/team/shop`, semver: { constraints: '1.x' }, targetPath: 'image' };
    const app = await tenant.deployed(
      { 'app.yaml.njk': toYaml(version('{{ values.image.tag }}')), [`docs/${MARKUP}/README`]: '' },
      { valuesFrom: [{ imageTag }, { folders: { match: ['docs/*'], targetPath: 'docs' } }], promotion: { soak: '0s' } },
    );
    const commit = app.revision?.slice(0, 7);
    await (await app.change({ paused: true })).describes(/^Paused/);
    const fresh = await publish('1.1.0');
    expect(await said(tenant, 'diff app', 1)).toMatch(/1 image found.*\n- 1\.0\.0@.*\n\+ 1\.1\.0@/);
    await app.change({ paused: null });
    expect(await said(tenant, 'sync app')).toMatch(`deployed ${commit} with ${fresh}`);
    expect(await said(tenant, 'history app')).toMatch(
      new RegExp(`REVISION +IMAGE.*\n2 +${commit} +${fresh} .*\n1 +${commit} +${old} `),
    );
    expect(await said(tenant, 'rollback app')).toMatch(
      new RegExp(`deploy 1: .*with ${old}\n.*back to ${commit} with ${old}.*a newer image`, 's'),
    );
    const hold = new RegExp(`Held at ${commit} with ${old}.*${commit} with ${fresh} is held back`, 's');
    expect(await said(tenant, 'status app')).toMatch(hold);

    const ui = await startUi(process.execPath, [MAIN, 'ui', '--kubeconfig', cluster.kubeconfig]);
    const page = await openPage(`${ui.url}#/apps/${tenant.namespace}/app`);
    const card = (name: string): Locator => page.getByRole('region', { name, exact: true });
    await shows(page.getByRole('main'), hold);
    await shows(card('Generated'), `values.docs: 1 folder found (docs/*) docs/${MARKUP}`);
    await shows(card('History'), new RegExp(`#3 .*${old}.*#2 .*${fresh}`));
    await shows(card('Details'), /Image \S+\/team\/shop:1\.0\.0@.*Verified /);
    expect(await page.locator('main img').count()).toBe(0);
  });
});
