import { readdirSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { valueAt } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { toYaml } from '../../src/api/yaml.ts';
import { packagePath } from '../../src/host/package.ts';
import { admin, kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import {
  account,
  appOf,
  binding,
  configMap,
  deployment,
  manifest,
  namespace,
  podSpec,
  secret,
  withMetadata,
} from '../support/manifests.ts';
import { Objects } from '../support/objects.ts';
import { Forge } from '../support/servers/forge.ts';
import { test } from '../support/tenant.ts';

const [PLAIN, CONFIG] = ['examples/plain/config', 'examples/previews/config'];
const TOKEN = 'the-token-of-the-forge';
const TITLE = 'a: "b"\n---\n{{ 7 * 7 }} $(id) ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]';

test('each pull request gets a preview that follows it, stays in its namespace and goes with it', async ({ git }) => {
  const repository = await git.createRepository('team/shop');
  const forge = await new Forge('github').start();
  forge.token = TOKEN;
  forge.maxPageSize = 1;
  const read = (file: string): string =>
    readFileSync(packagePath(file), 'utf8').replaceAll('https://git.example.com/team/towline.git', repository.url);
  const files = [PLAIN, CONFIG].flatMap((folder) =>
    readdirSync(packagePath(folder)).map((name) => `${folder}/${name}`),
  );
  const main = await repository.commit(Object.fromEntries(files.map((file) => [file, read(file)])));
  const previews = new Objects(admin, 'previews');
  const [one, two] = [new Objects(admin, 'preview-1'), new Objects(admin, 'preview-2')];
  const shows = (name: string, status: object): Promise<void> =>
    eventually(async () => {
      const app = await previews.live(appOf(name, {}));
      expect(app.status, JSON.stringify(app.status)).toMatchObject({
        observedGeneration: app.metadata.generation,
        ...status,
      });
    });
  const succeeded = { friendlyDescription: 'Reconcile succeeded' };
  const failed = (text: string): object => ({ usefulErrorMessage: expect.stringContaining(text) });
  /** Makes this the one object that pull request 2 adds. */
  const propose = async (object: KubeObject): Promise<string> => {
    const commit = await repository.commit({ [`${PLAIN}/extra.yaml`]: toYaml(object) }, { branch: 'topic' });
    forge.open = [...forge.open.filter(({ number }) => number !== 2), { number: 2, commit }];
    return commit;
  };

  await kubectl(['apply', '-f', '-'], { input: `${read('examples/previews/app.yaml')}  syncPeriod: 1s\n` });
  await previews.create(secret('git', { token: TOKEN, address: `${new URL(forge.url).origin}/api/v3` }));
  await shows('previews', succeeded);

  forge.open = [
    { number: 1, commit: main, title: TITLE },
    { number: 3, commit: main, fork: 'live' },
  ];
  await shows('preview-2', { ...succeeded, appliedRevision: await propose(configMap('extra')) });
  await shows('preview-1', { ...succeeded, appliedRevision: main });
  expect(await one.present(deployment('cache'), configMap('extra'))).toEqual(['cache']);
  expect(await two.present(deployment('cache'), configMap('extra'))).toEqual(['cache', 'extra']);
  expect(valueAt(await previews.live(appOf('preview-1', {})), 'metadata', 'annotations', 'example.com/title')).toBe(
    TITLE,
  );
  expect(await previews.present(appOf('preview-3', {}))).toEqual([]);

  const apps = (): Promise<unknown> => Promise.all(['1', '2'].map((n) => previews.uid(appOf(`preview-${n}`, {}))));
  const before = await apps();
  forge.intercept = (page, response, body) => page === 2 && Boolean(response.end(body.slice(0, 100)));
  await shows('previews', failed('half a list'));
  forge.intercept = (_, response) => Boolean(response.writeHead(503).end('[]'));
  await shows('previews', failed('HTTP 503'));
  forge.intercept = undefined;
  await shows('previews', succeeded);
  expect(await apps()).toEqual(before);

  const as = '--as=system:serviceaccount:previews:preview-2';
  await expect(kubectl([as, '-n', 'previews', 'get', 'secret', 'git'])).rejects.toThrow('Forbidden');
  await expect(kubectl([as, '-n', 'preview-1', 'get', 'deployments'])).rejects.toThrow('Forbidden');
  const hostPod = { spec: { ...podSpec(), hostPID: true } };
  const input = toYaml(manifest('v1', 'Pod', 'host', hostPod));
  await expect(kubectl(['-n', 'preview-2', 'create', '-f', '-'], { input })).rejects.toThrow('violates PodSecurity');
  for (const [object, error] of [
    [withMetadata(configMap('outside'), { namespace: 'previews' }), 'outside the namespace preview-2'],
    [namespace('preview-2'), 'not among the cluster-scoped kinds'],
    [binding('more', 'ClusterRole/admin', { namespace: 'preview-2', name: 'default' }), 'rolebindings'],
  ] as const) {
    await shows('preview-2', { attemptedRevision: await propose(object), ...failed(error) });
  }

  // A pull request closes while another is broken, and then that one, which is the last.
  for (const [number, inside] of [
    [1, one],
    [2, two],
  ] as const) {
    const name = `preview-${number}`;
    forge.open = forge.open.filter((open) => open.number !== number);
    for (const object of [appOf(name, {}), account(name), namespace(name)]) await previews.gone(object);
    expect(await inside.present(deployment('cache'))).toEqual([]);
  }
  await shows('previews', succeeded);
  await eventually(async () => {
    const reasons = await kubectl(['get', 'events', '-n', 'previews', '-o', 'jsonpath={.items[*].reason}']);
    expect(reasons.match(/Delete\w+|Kept|LeftBehind/g)).toEqual(['Deleted', 'Deleted']);
  });
  await kubectl(['-n', 'previews', 'delete', 'app', 'previews']);
});
