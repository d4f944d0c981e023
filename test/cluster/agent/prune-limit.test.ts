import { readFile } from 'node:fs/promises';
import { expect } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { provenOwnerOf } from '../../../src/api/marks.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { cluster } from '../../support/cluster.ts';
import { SHOWS_VALUES, TestDefinition } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { Family } from '../../support/family.ts';
import { childNamesOf, hasEverWaited, inlineChild, namesOf, waitingPrune } from '../../support/fleet.ts';
import {
  account,
  annotated,
  appOf,
  binding,
  configMap,
  deployment,
  job,
  namespace,
  secret,
} from '../../support/manifests.ts';
import { Forge } from '../../support/servers/forge.ts';
import { ask, CLOSED, heldAt, pendingOn, towlineIn } from '../../support/steering.ts';
import { test, type Tenant } from '../../support/tenant.ts';
import type { TestApp } from '../../support/test-app.ts';
import { writesOf } from '../../support/writes.ts';
import { diff, folderOf } from '../preview/rig.ts';

const STAYS = configMap('stays');
const NAMES = namesOf('c', 5);
const CHILDREN = NAMES.map((name) => inlineChild(name));

async function allGone(tenant: Tenant, names: readonly string[]): Promise<void> {
  for (const name of names) await tenant.gone(appOf(name, {}));
}

async function deletesOf(tenant: Tenant): Promise<string[]> {
  return (await writesOf(tenant)).filter((write) => write.startsWith('-'));
}

test.concurrent('too many removals wait with what they need, and a fix ends the wait', async ({ tenant }) => {
  const own = { namespace: tenant.namespace, name: 'own' };
  const needs = [account('own'), binding('own', 'ClusterRole/cluster-admin', own), secret('values', { v: 'a: 1' })];
  const valuesFrom = [{ secretRef: { name: 'values' } }];
  const first = inlineChild('c0', { serviceAccountName: 'own', valuesFrom, template: [{ nunjucks: {} }] });
  const [mounted, later, added] = [configMap('mounted'), configMap('later'), configMap('added')];
  const all = [STAYS, later, mounted, first, ...needs, ...CHILDREN.slice(1)];
  const parent = await tenant.deployed(all);
  const hook = annotated(job('after'), { 'towline.dev/hook': 'post-upgrade' });
  const [, , values] = needs as [KubeObject, KubeObject, KubeObject];

  const typo = [STAYS, later, values, added, hook, ...CHILDREN.slice(4)];
  const { objects } = await diff(tenant, ['app', folderOf({ 'app.yaml': typo.map(toYaml).join('---\n') })], 1);
  const noted = objects.filter(({ note }) => note?.includes('waits for towline approve')).map(({ name }) => name);
  await parent.push(typo);
  const { changes } = await waitingPrune(
    parent,
    /^4 of 5 child Apps and 3 other objects to remove, over the pruneLimit of 20%$/,
  );
  expect(changes.map(({ name }) => name)).toEqual(['c0', 'c1', 'c2', 'c3', 'mounted', 'own', 'own']);
  expect(noted.sort()).toEqual(changes.map(({ name }) => name));
  expect(await tenant.present(added, hook)).toEqual(['added', 'after']);

  // A later commit prunes what it drops, unless a waiting child names it, and its one child joins the wait.
  await parent.push([STAYS, added, ...CHILDREN.slice(4)]);
  await waitingPrune(parent, /^4 of 5 child Apps and 4 other objects/);
  await tenant.gone(later);
  await parent.push([STAYS, added]);
  const { id } = await waitingPrune(parent, /^5 of 5 child Apps/);

  await parent.push([...all, added]);
  await parent.ready();
  await ask(tenant, parent, 'approve', id);
  expect((await parent.get()).status?.pending).toBeUndefined();
  expect((await writesOf(tenant)).filter((write) => /^[-~]/.test(write)).sort()).toEqual(['-after', '-later']);

  // That approval came too late, and does not count for the same mistake made again.
  await parent.push([STAYS, added]);
  expect((await waitingPrune(parent, /^5 of 5 child Apps/)).id).not.toBe(id);
  expect(await childNamesOf(tenant, parent)).toEqual(NAMES);
});

test.concurrent(
  'the wait is the same through commits, a broken source and a pause, until it is approved',
  async ({ tenant }) => {
    const parent = await tenant.deployed([STAYS, ...CHILDREN.slice(0, 2)], { apply: { pruneLimit: 1 } });
    await parent.push([STAYS]);
    const { id } = await waitingPrune(parent, /^2 of 2 child Apps to remove, over the pruneLimit of 1$/);
    await parent.deploy([STAYS, configMap('unrelated')]);
    await (await parent.push({ 'app.yaml': 'kind: [' })).condition({ type: 'ReconcileFailed' }, 'attempted');
    await parent.deploy([STAYS]);
    await (await parent.change({ paused: true })).describes(/^Paused/);
    await (await parent.change({ paused: false })).ready();
    const ids = tenant.seen.filter(({ metadata }) => metadata.name === 'app').map(({ status }) => status?.pending?.id);
    expect(new Set(ids.slice(ids.indexOf(id)))).toEqual(new Set([id]));
    await parent.event(/^AwaitingApproval/);
    expect((await parent.events()).filter((event) => event.startsWith('AwaitingApproval'))).toHaveLength(1);

    const approved = await towlineIn(tenant, 'approve', 'app');
    expect(approved.code, approved.stderr).toBe(0);
    await allGone(tenant, ['c0', 'c1']);
    await tenant.gone(configMap('c1'));

    await parent.deploy([STAYS, ...CHILDREN.slice(0, 2)]);
    await parent.push([STAYS]);
    await waitingPrune(parent, /^2 of 2/);
    // A teardown is not limited.
    await parent.remove();
    expect(await childNamesOf(tenant, parent)).toEqual([]);
  },
);

test.concurrent(
  'with approval: manual, approving the release approves the removals that it shows',
  async ({ tenant }) => {
    const parent = await tenant.deployed([STAYS, ...CHILDREN.slice(0, 2)], { apply: { pruneLimit: 0 } });
    await parent.push([STAYS, ...CHILDREN.slice(1, 2)]);
    const earlier = await waitingPrune(parent, /^1 of 2/);
    await (await parent.change({ approval: 'manual' })).push([STAYS]);
    const { pending } = await parent.until(({ pending }) => expect(pending?.summary).toBe('1 to remove'));
    await ask(tenant, parent, 'approve', pending?.id ?? '');
    await allGone(tenant, ['c1']);
    expect((await waitingPrune(parent, /^1 of 2/)).id).toBe(earlier.id);
    await ask(tenant, parent, 'approve', earlier.id);
    await allGone(tenant, ['c0']);
    expect((await parent.ready()).pending).toBeUndefined();
  },
);

test.concurrent('a rollback ends a wait, and its own removals can wait', async ({ tenant }) => {
  const parent = await tenant.deployed(CHILDREN.slice(0, 1), { apply: { pruneLimit: 0, pruneWhenHealthy: true } });
  const good = parent.revision;
  await parent.push(CHILDREN.slice(1, 2));
  await waitingPrune(parent, /^1 of 1/);
  await ask(tenant, parent, 'rollback', '1/now');
  await heldAt(parent, good);
  const { pending } = await parent.until(({ pending }) => expect(pending?.changes).toMatchObject([{ name: 'c1' }]));
  await ask(tenant, parent, 'approve', pending?.id ?? '');
  await allGone(tenant, ['c1']);
  await heldAt(parent, good);
  expect(await childNamesOf(tenant, parent)).toEqual(['c0']);
});

test.concurrent(
  'a release at a gate is shown in place of the wait, and a higher limit ends the wait',
  async ({ tenant }) => {
    const parent = await tenant.deployed([STAYS, ...CHILDREN.slice(0, 1)], { apply: { pruneLimit: 0 } });
    await parent.push([STAYS]);
    await waitingPrune(parent, /^1 of 1/);
    await (await parent.change({ windows: CLOSED })).push([STAYS, configMap('more')]);
    await pendingOn(parent, 'OutsideWindow');
    await parent.change({ windows: null, deploy: [{ apply: { pruneLimit: '100%' } }] });
    await allGone(tenant, ['c0']);
    for (const pruneLimit of [-1, '101%', '5', 'many', 1.5])
      await expect(parent.change({ deploy: [{ apply: { pruneLimit } }] })).rejects.toThrow('pruneLimit');
  },
);

test.concurrent('instances of a definition are children too', async ({ tenant }) => {
  const definition = await TestDefinition.served(tenant, SHOWS_VALUES);
  const site = definition.site('site', { host: 'a' });
  const parent = await tenant.deployed([STAYS, site], { apply: { pruneLimit: 0 } });
  await parent.push([STAYS]);
  await ask(tenant, parent, 'approve', (await waitingPrune(parent, /^1 of 1/)).id);
  await tenant.gone(site);
});

test.concurrent('so are Apps that the parent reaches through a kubeconfig', async ({ tenant }) => {
  await tenant.create(secret('kubeconfig', { value: await readFile(cluster.kubeconfig, 'utf8') }));
  const remote = { kubeconfigSecretRef: { name: 'kubeconfig' }, namespace: tenant.namespace };
  const spec = { serviceAccountName: undefined, cluster: remote, apply: { pruneLimit: 0 } };
  const parent = await tenant.deployed([STAYS, ...CHILDREN.slice(0, 1)], spec);
  await parent.push([STAYS]);
  await ask(tenant, parent, 'approve', (await waitingPrune(parent, /^1 of 1/)).id);
  await allGone(tenant, ['c0']);
});

/** A parent with a child for each folder in `apps`. */
async function monorepoOf(tenant: Tenant, folders: Record<string, KubeObject[]>): Promise<Family> {
  const family = await Family.of(tenant, { valuesFrom: [{ folders: { match: ['apps/*'], targetPath: 'apps' } }] });
  const fetch = [{ git: { url: family.repository.url, subPath: 'PATH' } }];
  const child = toYaml(appOf('NAME', { fetch, syncPeriod: '1h' }))
    .replace('NAME', '{{ app.name }}')
    .replace('PATH', '{{ app.path }}');
  await family.install({
    root: { 'apps.yaml.njk': `{% for app in values.apps %}\n---\n${child}{% endfor %}\n` },
    ...folders,
  });
  return family;
}

/** Folders that each hold a ConfigMap, whose name is `object` and the folder's number. */
function foldersOf(prefix: string, count: number, object: string | null): Record<string, KubeObject[]> {
  return Object.fromEntries(
    namesOf(`apps/${prefix}`, count).map((path, index) => [path, object && [configMap(object + index)]]),
  ) as Record<string, KubeObject[]>;
}

test.concurrent('renamed folders keep their objects and pods, and need no approval', async ({ tenant }) => {
  const web = deployment('web');
  const family = await monorepoOf(tenant, { ...foldersOf('a', 9, 'map'), 'apps/web': [web] });
  const objects = [web, ...namesOf('map', 9).map((name) => configMap(name))];
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: '' } };
  const uids = async (): Promise<unknown[]> => [
    ...(await Promise.all(objects.map((object) => tenant.uid(object)))),
    ...(await tenant.list(pod)).map(({ metadata }) => metadata.uid),
  ];
  const before = await uids();
  expect(before).toHaveLength(11);
  await family.push({ 'apps/web': null, 'apps/shop': [web] });
  await allGone(tenant, ['web']);
  await family.parent.ready();
  await family.push({
    ...foldersOf('a', 9, null),
    ...foldersOf('b', 9, 'map'),
    'apps/shop': null,
    'apps/store': [web],
  });
  await allGone(tenant, [...namesOf('a', 9), 'shop']);
  await family.parent.ready();
  expect(await uids()).toEqual(before);
  expect(provenOwnerOf(await tenant.live(web))).toBe(`${tenant.namespace}/store`);
  expect(hasEverWaited(tenant, family.parent)).toBe(false);
});

test.concurrent('a rename goes ahead beside too many removals, and a swap is no rename', async ({ tenant }) => {
  const family = await monorepoOf(tenant, { ...foldersOf('a', 4, 'map'), 'apps/old': [STAYS] });
  const { parent } = family;
  const uid = await tenant.uid(STAYS);
  await family.push({
    ...foldersOf('a', 4, null),
    ...foldersOf('b', 4, 'other'),
    'apps/old': null,
    'apps/new': [STAYS],
  });
  const { changes } = await waitingPrune(parent, /^4 of 5 child Apps to remove/);
  expect(changes.map(({ name }) => name)).toEqual(namesOf('a', 4));
  await allGone(tenant, ['old']);
  expect(await tenant.uid(STAYS)).toBe(uid);

  const valuesFrom = [{ folders: { match: ['aps/*'], targetPath: 'apps' } }];
  const message = await (await parent.change({ valuesFrom })).failed('EmptyRender');
  expect(message).toMatch(/valuesFrom\[0\]\.folders.*nothing matches aps\/\*.*Nothing is removed/);
  await parent.change({ deploy: [{ apply: { allowEmpty: true } }] });
  await waitingPrune(parent, /^9 of 9 child Apps/);
  expect(await deletesOf(tenant)).toEqual(['-old']);
});

test.concurrent(
  'a child whose removal waits goes on deploying and pruning, and so does its sibling',
  async ({ tenant }) => {
    const family = await Family.of(tenant, { deploy: [{ apply: { pruneLimit: 0 } }] });
    const [kept, dropped, broken] = [family.app('kept'), family.app('dropped'), family.app('broken')];
    const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((name) => [configMap(name)]);
    const root = [kept, dropped, broken].map(({ manifest }) => manifest);
    await family.install({ root, kept: a ?? [], dropped: b ?? [], broken: [STAYS] });
    await family.push({ root: [kept.manifest], broken: null });
    await waitingPrune(family.parent, /^2 of 3/);
    await family.push({ kept: c ?? [], dropped: d ?? [] });
    for (const name of ['a', 'b']) await tenant.gone(configMap(name));
    expect(await tenant.present(configMap('c'), configMap('d'), STAYS)).toEqual(['c', 'd', 'stays']);
  },
);

/** For each pull request a Namespace, an account with rights in it alone, and an App. A title is the App's file. */
function previewsOf({ namespace: home }: Tenant, filter = 'true', more = ''): Record<string, string> {
  const name = `${home}-NUMBER`;
  const fetch = [{ inline: { paths: { 'map.yaml': 'TITLE' } } }];
  const objects = [
    appOf('pr-NUMBER', { fetch, serviceAccountName: name, defaultNamespace: name, syncPeriod: '1h' }),
    account(name),
    annotated(namespace(name), { 'towline.dev/prune': 'true' }),
    {
      ...binding('own', 'ClusterRole/cluster-admin', { namespace: home, name }),
      metadata: { name: 'own', namespace: name },
    },
  ];
  const body = objects.map((object) => `---\n${toYaml(object)}`).join('');
  const filled = body.replaceAll('NUMBER', '{{ pr.number }}').replace('TITLE', '{{ pr.title }}');
  return {
    'app.yaml.njk': `{% for pr in values.pulls %}{% if ${filter} %}\n${filled}{% endif %}{% endfor %}\n${more}`,
  };
}

async function previewParent(
  tenant: Tenant,
): Promise<{ parent: TestApp; open: (...numbers: number[]) => void; spec: (labels: string[]) => JsonMap }> {
  const forge = await new Forge('github').start();
  const spec = (labels: string[]): JsonMap => ({
    valuesFrom: [{ pullRequests: { provider: 'github', url: forge.url, labels, targetPath: 'pulls' } }],
  });
  const parent = await tenant.deployed(previewsOf(tenant), {
    ...spec(['preview']),
    apply: { pruneLimit: 0, wait: false },
  });
  // The pull request 9 cannot be rendered.
  const open = (...numbers: number[]): void => {
    const titleOf = (number: number): string => (number === 9 ? 'kind: [' : JSON.stringify(configMap('page')));
    forge.open = numbers.map((number) => ({ number, labels: ['preview'], title: titleOf(number) }));
  };
  return { parent, open, spec };
}

async function deployedPreviews(tenant: Tenant, ...numbers: number[]): Promise<void> {
  for (const number of numbers)
    await tenant.live({ ...configMap(''), metadata: { name: 'page', namespace: `${tenant.namespace}-${number}` } });
}

async function previewGone(tenant: Tenant, number: number): Promise<void> {
  const name = `${tenant.namespace}-${number}`;
  await tenant.gone(appOf(`pr-${number}`, {}));
  await tenant.gone(account(name));
  await eventually(async () => (await tenant.present(namespace(name))).length === 0);
}

test.concurrent(
  'the previews of closed pull requests go unasked, also beside a broken one and the last',
  async ({ tenant }) => {
    const { parent, open } = await previewParent(tenant);
    open(1, 2, 9);
    await deployedPreviews(tenant, 1, 2);
    open(2, 9);
    await previewGone(tenant, 1);
    open();
    await previewGone(tenant, 2);
    await previewGone(tenant, 9);
    await parent.until(({ componentsReady }) => expect(componentsReady).toBe('0/0'));
    await parent.deploy(previewsOf(tenant, 'pr.number > 0'));
    expect(hasEverWaited(tenant, parent)).toBe(false);
    expect((await deletesOf(tenant)).filter((write) => write.startsWith('-pr-')).sort()).toEqual([
      '-pr-1',
      '-pr-2',
      '-pr-9',
    ]);
    expect((await parent.events()).filter((event) => /^(EmptyRender|Timeout|Forbidden)/.test(event))).toEqual([]);
  },
);

test.concurrent(
  'the previews of open pull requests count, whatever is closed at the same moment',
  async ({ tenant }) => {
    const { parent, open, spec } = await previewParent(tenant);
    open(1, 2, 3);
    await deployedPreviews(tenant, 1, 2, 3);
    expect(await (await parent.push(previewsOf(tenant, 'false'))).failed('EmptyRender')).toContain('holds no objects');

    await (await parent.change({ paused: true })).describes(/^Paused/);
    open(2, 3);
    await parent.push(previewsOf(tenant, 'pr.number != 2'));
    await parent.change({ paused: false });
    await previewGone(tenant, 1);
    await waitingPrune(parent, /^1 of 3 child Apps and 3 other objects/);

    await parent.change(spec(['preveiw']));
    await waitingPrune(parent, /^2 of 3 child Apps and 6 other objects/);
    await (await parent.change(spec(['preview']))).push(previewsOf(tenant));
    await parent.ready();
    await parent.until(({ pending }) => expect(pending).toBeUndefined());
    expect(await childNamesOf(tenant, parent)).toEqual(['pr-2', 'pr-3']);
  },
);

test.concurrent('the last preview goes while pull requests that the template skips are open', async ({ tenant }) => {
  const { parent, open } = await previewParent(tenant);
  await parent.deploy(previewsOf(tenant, 'pr.number == 1'));
  open(1, 2);
  await deployedPreviews(tenant, 1);
  open(2);
  await previewGone(tenant, 1);
  await parent.deploy(previewsOf(tenant, 'pr.number < 2'));
});

test.concurrent('no open pull request does not let a commit empty an App', async ({ tenant }) => {
  const { parent } = await previewParent(tenant);
  await parent.deploy(previewsOf(tenant, 'true', `---\n${toYaml(STAYS)}`));
  await (await parent.push(previewsOf(tenant))).failed('EmptyRender');
  expect(await tenant.present(STAYS)).toEqual(['stays']);
});
