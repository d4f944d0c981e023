import { describe, expect } from 'vitest';
import { describeCauses } from '../../../src/api/cause-wording.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import type { AppStatus, HistoryEntry } from '../../../src/api/status.ts';
import type { PastDeploy } from '../../../src/api/view.ts';
import { pastDeploysOf } from '../../../src/app/history.ts';
import { subjectOf } from '../../../src/kube/subject.ts';
import { admin } from '../../support/cluster.ts';
import { appBehind, SHOWS_VALUES, TestDefinition } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import type { FileChange, GitRepository } from '../../support/git-repository.ts';
import { configMap, secret } from '../../support/manifests.ts';
import { CLOSED, heldAt, pendingOn, storedRenders, towlineIn, version } from '../../support/steering.ts';
import { test } from '../../support/tenant.ts';
import { filesOf, TestApp } from '../../support/test-app.ts';
import { writesOf } from '../../support/writes.ts';

const AUTHOR = 'Towline sandbox';

function showing(text: string, name = 'map'): Record<string, string> {
  return { 'map.yaml.njk': JSON.stringify(version(text, name)) };
}

/** Waits until this deploy has ended, and words its causes. */
async function causeOf(app: TestApp, number: number): Promise<string> {
  const entryIn = ({ history }: AppStatus): HistoryEntry | undefined =>
    history?.find((entry) => entry.number === number);
  const entry = entryIn(await app.until((status) => expect(entryIn(status)).toBeDefined()));
  return describeCauses(entry?.causes, entry?.revision);
}

describe.concurrent('the history', () => {
  test('names the commit, the Secret, the ConfigMap and the writer of the spec', async ({ tenant }) => {
    const [values, settings] = [
      secret('db', { 'v.yaml': 'a: first-password' }),
      configMap('sizes', { 'v.yaml': 'b: 1' }),
    ];
    await Promise.all([tenant.create(values), tenant.create(settings)]);
    const valuesFrom = [{ secretRef: { name: 'db' } }, { configMapRef: { name: 'sizes' } }];
    const template = '{{ values.a }} {{ values.b }} {{ values.c }} {{ values.d | default(0) }}';
    const app = await tenant.deployed(showing(template), { valuesFrom, values: { c: 1, d: 1 } });
    expect(await causeOf(app, 1)).toBe('the first install via test');

    // Neither a commit nor a Secret that changes no object is blamed for the deploy after it.
    await tenant.patch(settings, { data: { 'v.yaml': 'b: 1 # the same' } });
    await app.barrier();
    await tenant.patch(values, { stringData: { 'v.yaml': 'a: second-password' } });
    expect(await causeOf(app, 2)).toBe('a change of the Secret db');
    await tenant.patch(app.manifest, { spec: { values: { c: 2 } } }, 'kubectl-edit');
    expect(await causeOf(app, 3)).toBe('a change of the spec via kubectl-edit');
    // Whoever removes a field leaves no trace, and the manager that had set it is not blamed.
    await tenant.patch(app.manifest, { spec: { values: { d: null } } }, 'someone');
    expect(await causeOf(app, 4)).toBe('a change of the spec');

    await (await app.change({ paused: true })).describes(/^Paused/);
    await tenant.patch(values, { metadata: { labels: { only: 'metadata' } } });
    await tenant.patch(settings, { data: { 'v.yaml': 'b: 2' } });
    app.revision = await app.repository.commit(showing(`${template}!`), { message: 'Quote second-password' });
    const metadata = { annotations: { 'towline.dev/sync': 'now' } };
    await tenant.patch(app.manifest, { metadata, spec: { paused: null, values: { c: 3 } } }, 'terraform');
    expect(await causeOf(app, 5)).toBe(
      'a commit; a change of the ConfigMap sizes; a change of the spec via terraform; a sync via terraform',
    );
    expect(JSON.stringify(await app.get())).not.toContain('-password');
    expect((await towlineIn(tenant, 'status', 'app')).stdout).toMatch(/Last deploy +#5, caused by a commit; a change/);
  });

  test('names who asked, and blames a later request by kubectl on no user', async ({ tenant }) => {
    const { username } = await subjectOf(admin);
    const app = await tenant.deployed([version('1')], { apply: { rollbackOnFailure: true } });
    const good = app.revision;
    await (await app.change({ approval: 'manual', windows: CLOSED })).push([version('2')]);
    expect((await pendingOn(app, 'AwaitingApproval')).pending?.causes).toMatchObject([{ kind: 'Commit' }]);
    await towlineIn(tenant, 'approve', 'app', '--no-wait');
    await pendingOn(app, 'OutsideWindow');
    await towlineIn(tenant, 'sync', 'app', '--force');
    expect(await causeOf(app, 2)).toBe(`a commit; an approval by ${username}; a forced sync by ${username}`);

    await app.change({ approval: null, windows: null });
    await towlineIn(tenant, 'rollback', 'app');
    expect(await causeOf(app, 3)).toBe(`a rollback by ${username}`);
    await towlineIn(tenant, 'resume', 'app');
    expect(await causeOf(app, 4)).toBe(`a resume by ${username}`);
    await tenant.patch(
      app.manifest,
      { metadata: { annotations: { 'towline.dev/rollback': '1/a' } } },
      'kubectl-annotate',
    );
    expect(await causeOf(app, 5)).toBe('a rollback via kubectl-annotate');

    const bad = await app.repository.commit(filesOf([configMap('map', { 'no spaces': '' })]), { message: 'Break it' });
    expect(await causeOf(app, 6)).toBe('a commit');
    expect(await causeOf(app, 7)).toBe(`the failure of ${bad.slice(0, 7)} "Break it" by ${AUTHOR} (rollbackOnFailure)`);
    expect((await heldAt(app, good)).hold?.heldBackCommit).toEqual({ author: AUTHOR, subject: 'Break it' });

    // The App still reports that failure while the fix waits, which is no failure of the fix.
    await (await app.change({ approval: 'manual' })).push([version('3')]);
    expect((await pendingOn(app, 'AwaitingApproval')).history?.[0]?.number).toBe(7);
  });

  test('blames no commit that changed only other Apps', async ({ tenant }) => {
    const values = secret('db', { 'v.yaml': 'a: good' });
    const [repository] = await Promise.all([tenant.repository('shared'), tenant.create(values)]);
    const ofApp = (text: string): Record<string, string> => ({
      'shop/map.yaml.njk': JSON.stringify(configMap('map', { '{{ values.a }}': text })),
    });
    await repository.commit(ofApp('1'));
    const app = tenant.handle('app', repository, {
      fetch: [{ git: { url: repository.url, subPath: 'shop' } }],
      valuesFrom: [{ secretRef: { name: 'db' } }],
      deploy: [{ apply: { rollbackOnFailure: true } }],
    });
    const commit = async (files: Record<string, string>, message: string): Promise<string> => {
      app.revision = await repository.commit(files, { message });
      return `commit ${app.revision.slice(0, 7)} "${message}" by ${AUTHOR}`;
    };
    const commitElsewhere = (): Promise<string> => commit({ 'other/file': app.revision ?? '' }, 'Elsewhere');
    const causeOfFailure = async (reason: string): Promise<string> => {
      await app.failed(reason);
      await commitElsewhere();
      await app.failed(reason);
      const [line] = pastDeploysOf(await app.get());
      return describeCauses(line?.causes, line?.revision);
    };
    await tenant.create(app.manifest);
    await app.succeeded();

    await app.change({ approval: 'manual' });
    const waiting = await commit(ofApp('2'), 'Bump');
    await pendingOn(app, 'AwaitingApproval');
    await commitElsewhere();
    expect(describeCauses((await pendingOn(app, 'AwaitingApproval')).pending?.causes)).toBe(waiting);
    await app.change({ approval: null });
    expect(await causeOf(app, 2)).toBe(waiting);

    const broken = await commit(ofApp('{{ values.missing }}'), 'Break it');
    expect(await causeOfFailure('MissingValue')).toBe(broken);
    await app.deploy(ofApp('2'));
    await tenant.patch(values, { stringData: { 'v.yaml': 'b: good' } });
    expect(await causeOfFailure('MissingValue')).toBe('a change of the Secret db');

    await tenant.patch(values, { stringData: { 'v.yaml': 'a: no spaces' } });
    expect(await causeOf(app, 3)).toBe('a change of the Secret db');
    expect(await causeOf(app, 4)).toBe('a failed deploy (rollbackOnFailure)');
  });

  test("names the commit of a parent's parent", async ({ tenant }) => {
    const [leaves, middles] = await Promise.all([tenant.repository('leaf'), tenant.repository('middle')]);
    const withKey = (name: string, repository: GitRepository, key: string): TestApp =>
      tenant.handle(name, repository, { fetch: [{ git: { url: repository.url } }], values: { key } });
    const leaf = withKey('leaf', leaves, '{{ values.key }}');
    await leaves.commit(showing('{{ values.key }}'));
    await middles.commit({ 'leaf.yaml.njk': JSON.stringify(leaf.manifest) });
    const root = await tenant.deployed([withKey('middle', middles, '1').manifest], { name: 'root' });
    const { namespace } = tenant;
    const cause = (): string =>
      `${namespace}/root at ${root.revision?.slice(0, 7)} "Change files" by ${AUTHOR}, through the parent ${namespace}/middle`;
    expect(await causeOf(leaf, 1)).toBe(`the first install; ${cause()}`);
    await root.push([withKey('middle', middles, '2').manifest]);
    expect(await causeOf(leaf, 2)).toBe(cause());
  });

  test("names the parent's commit that changed a child, at no write to the others", async ({ tenant }) => {
    const repository = await tenant.repository('child');
    await repository.commit(showing('{{ values.key }}', '{{ app.name }}-map'));
    const child = (name: string, key: string): TestApp =>
      tenant.handle(name, repository, { fetch: [{ git: { url: repository.url } }], values: { key } });
    const children = (a: string, b: string): Record<string, FileChange> =>
      filesOf([child('a', a).manifest, child('b', b).manifest]);
    const parent = await tenant.deployed(children('1', '1'), { name: 'root' });
    const [a, b] = [child('a', '1'), child('b', '1')];
    const at = (subject: string): string =>
      `the parent ${tenant.namespace}/root at ${parent.revision?.slice(0, 7)} "${subject}" by ${AUTHOR}`;
    expect(await causeOf(b, 1)).toBe(`the first install; ${at('Change files')}`);

    // The child deploys only once its parent has gone on to another commit.
    await towlineIn(tenant, 'pause', 'a');
    await a.describes(/^Paused/);
    const { length: earlier } = await writesOf(tenant);
    parent.revision = await parent.repository.commit(children('2', '1'), { message: 'Bump a' });
    const bumpOfA = at('Bump a');
    await a.until(({ friendlyDescription }) => expect(friendlyDescription).toContain('not deployed until'));
    // The audit log has a write only once it has been answered, and a watch may deliver it before that.
    await eventually(async () => expect((await writesOf(tenant)).slice(earlier)).toEqual(['~a']));
    parent.revision = await parent.repository.commit(children('2', '2'), { message: 'Bump b' });
    expect(await causeOf(b, 2)).toBe(at('Bump b'));
    await tenant.patch(a.manifest, { spec: { paused: null } });
    expect(await causeOf(a, 2)).toBe(bumpOfA);
  });

  test('tells a change of an instance from one of its definition', async ({ tenant }) => {
    const definition = await TestDefinition.served(tenant, SHOWS_VALUES);
    const instance = await definition.ready('blog', { host: 'a' });
    const app = new TestApp(tenant, appBehind(instance), definition.repository);
    await tenant.patch(instance, { spec: { host: 'b' } });
    expect(await causeOf(app, 2)).toBe(`the instance Site.${tenant.group}/${tenant.namespace}/blog`);
    await definition.edit({ defaults: { size: 2 } });
    expect(await causeOf(app, 3)).toBe(`a change of the definition ${tenant.namespace}`);
  });

  test('has each number once, and prints its diff like towline diff', async ({ tenant }) => {
    const objects = (key: string): KubeObject[] => [version(key), secret('s', { key: `password-${key}` })];
    const app = await tenant.deployed(objects('1'));
    await app.deploy(objects('2'));
    const second = app.revision;
    await (await app.push({ 'app.yaml': 'a: [' })).failed('InvalidYaml');
    await app.deploy(objects('2'));
    const history = async (...args: string[]): Promise<string> => {
      const { stdout, stderr } = await towlineIn(tenant, 'history', 'app', ...args);
      return stdout + stderr;
    };
    const [lines, text, json, ...refusals] = await Promise.all([
      history('-o', 'json'),
      history('2', '--diff'),
      history('1', '--diff', '-o', 'json'),
      history('--diff'),
      history('2', '--diff', '--show-secrets'),
    ]);
    const deploys = JSON.parse(lines) as PastDeploy[];
    expect(deploys.map(({ number, objectsOf }) => number ?? `${objectsOf}?`)).toEqual(['2?', 'undefined?', 2, 1]);
    expect(deploys[2]).toMatchObject({ revision: second, causes: [{ kind: 'Commit', revision: second }] });
    expect(text).toMatch(/^change ConfigMap map\n.*^- +key: .1.\n\+ +key: .2.\n.*^change Secret s\n.*\[redacted\]/ms);
    expect(text).toMatch(/app from deploy 1 to deploy 2: 2 to change\n$/);
    expect(text + json).not.toMatch(/password-|cGFzc3dvcmQt/);
    expect(JSON.parse(json)).toMatchObject({ summary: { create: 2 }, notes: ['This is the first deploy.'] });
    expect(refusals).toEqual([expect.stringContaining('needs the number'), expect.stringContaining('cannot be used')]);

    const earlier = await storedRenders(tenant);
    await app.deploy(objects('3'));
    await Promise.all(earlier.map((render) => tenant.delete(render)));
    expect(await history('3', '--diff')).toContain(
      'Note: The render of deploy 2 is no longer stored, so what deploy 3',
    );

    await (await app.change({ defaultNamespace: 'elsewhere' })).failed('NotFound');
    expect(await history('4', '--diff')).toContain(
      `defaultNamespace changes from "${tenant.namespace}" to "elsewhere"`,
    );
  });
});
