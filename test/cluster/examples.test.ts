import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { App } from '../../src/api/app.ts';
import { listAt, valueAt } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { parseYamlDocuments, toYaml } from '../../src/api/yaml.ts';
import { hasHookMark } from '../../src/apply/hooks/marks.ts';
import { bundledObjects } from '../../src/host/manifests.ts';
import { packagePath } from '../../src/host/package.ts';
import { APPS } from '../../src/kube/resources.ts';
import { admin, kubectl } from '../support/cluster.ts';
import { towlineOutput } from '../support/commands.ts';
import { eventually } from '../support/eventually.ts';
import { copyExample } from '../support/examples.ts';
import { startGitServer } from '../support/git-server.ts';
import { withMetadata } from '../support/manifests.ts';
import { test as tenantTest } from '../support/tenant.ts';
import { TestApp } from '../support/test-app.ts';

/** For each example, what kubectl prints once it is deployed. */
const EXPECTED: Record<string, Record<string, string>> = {
  inline: { '-n inline configmap/settings {.data.greeting}': 'Hello' },
  plain: { '-n plain job/cache-smoke-test {.status.succeeded}': '1' },
  hello: { '-n hello configmap/hello {.data.index\\.html}': 'Hello from git' },
  helm: {
    '-n helm deployment/web {.status.readyReplicas}': '2',
    '-n helm deployment/web {..labels.team}': 'storefront',
  },
  kustomize: { '-n kustomize deployment/web {.status.readyReplicas}': '3' },
  cnab: { '-n cnab configmap/greeter-cnab-state {.data.installed}': 'true' },
  environments: {
    '-n staging ingress/hello {..host}': 'staging.example.com',
    '-n production ingress/hello {..host}': 'www.example.com',
    '-n production deployment/hello {.status.readyReplicas}': '3',
  },
  'app-of-apps': {
    '-n shop deployment/cache {.status.readyReplicas}': '1',
    '-n shop ingress/web {..host}': 'shop.example.com',
  },
};

let read: (file: string) => string;

beforeAll(async () => {
  const root = mkdtempSync(join(tmpdir(), 'towline-test-'));
  const server = await startGitServer({ root, env: process.env });
  const repository = await server.createRepository('towline');
  ({ read } = await copyExample('examples', repository));
  await repository.git('branch', 'production');
  return async () => {
    await server.stop();
    rmSync(root, { recursive: true });
  };
});

/** `towline render` gives the objects that the agent deployed: as many, and each field as it is in the cluster. */
async function expectRenderToBeLive(file: string, { metadata }: App): Promise<void> {
  const documents = parseYamlDocuments(read(file), file).map(({ value }) => value as KubeObject);
  const input = documents
    .filter((object) => object.metadata.namespace === metadata.namespace)
    .map(toYaml)
    .join('---\n');
  const rendered = await towlineOutput(['render', '-f', '-', '-o', 'json'], { input });
  const items = (listAt(JSON.parse(rendered), 'items') as KubeObject[]).filter((item) => !hasHookMark(item));
  const deployed = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  const live: unknown = JSON.parse(
    await kubectl(['get', '-n', metadata.namespace, '-f', '-', '-o', 'json'], { input: deployed }),
  );
  expect(valueAt(live, 'items') ?? [live]).toMatchObject(items);
  expect((await admin.get<App>(APPS, metadata))?.status?.componentsReady).toBe(`${items.length}/${items.length}`);
}

test('no example is left out', () => {
  // These have tests of their own.
  const elsewhere = ['wordpress', 'monorepo', 'previews', 'rings', 'promotion'];
  expect(readdirSync(packagePath('examples')).toSorted()).toEqual(
    ['README.md', ...elsewhere, ...Object.keys(EXPECTED)].toSorted(),
  );
});

describe.concurrent('an example deploys, and its App takes it away again', () => {
  test.for(Object.entries(EXPECTED))('%s', async ([name, expected], { expect }) => {
    const file = `examples/${name}/app.yaml`;
    await kubectl(['apply', '-f', '-'], { input: read(file) });
    const apps = bundledObjects(file).filter(({ kind }) => kind === 'App') as App[];
    for (const { metadata } of apps) {
      await eventually(async () => {
        const { status } = (await admin.get<App>(APPS, metadata)) ?? {};
        expect(status?.friendlyDescription).toBe('Reconcile succeeded');
        expect(status?.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
      });
    }
    for (const app of apps) await expectRenderToBeLive(file, app);
    const queries = Object.entries(expected).map(([query, value]) => ({ words: query.split(' '), value }));
    for (const { words, value } of queries) {
      expect(await kubectl(['get', ...words.slice(0, -1), '-o', `jsonpath=${words.at(-1)}`])).toBe(value);
    }

    for (const { metadata } of apps) await kubectl(['-n', metadata.namespace, 'delete', 'app', metadata.name]);
    for (const { words } of queries)
      expect(await kubectl(['get', ...words.slice(0, -1), '--ignore-not-found'])).toBe('');
  });
});

tenantTest("the README's App deploys", async ({ tenant }) => {
  const repository = await tenant.repository('shop');
  const [, yaml = ''] = /^```yaml\n(.*?)^```$/ms.exec(read('README.md')) ?? [];
  const [document] = parseYamlDocuments(yaml.replace('https://git.example.com/shop.git', repository.url), 'README.md');
  const manifest = withMetadata(document?.value as KubeObject, { namespace: tenant.namespace });
  const app = new TestApp(tenant, manifest, repository);
  await app.push({ 'config/a.yaml': '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}' });
  await tenant.create(manifest);
  expect((await app.ready()).componentsReady).toBe('1/1');
});
