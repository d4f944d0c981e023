// Inputs at the limits that the docs give, each with the outcome that shows that the agent has worked through it.
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { mergeValues, type JsonMap } from '../src/api/json.ts';
import type { KubeObject } from '../src/api/object.ts';
import { CONFIG_MAPS, SECRETS, type Resource } from '../src/kube/resources.ts';
import { MAX_FILES, MAX_OBJECTS, MIB } from '../src/render/limits.ts';
import { chartOf } from '../test/support/charts.ts';
import { eventually } from '../test/support/eventually.ts';
import { inParallel } from './rig/timing.ts';
import type { Trial } from './rig/trial.ts';

/** An object of a kind that no cluster serves is rendered, planned and stored, and then costs the API server nothing. */
const UNSERVED = 'UnknownKind';
const HOOK = { 'helm.sh/hook': 'post-install,post-upgrade' };

function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

function keys(count: number, value = 'value'): Record<string, string> {
  return Object.fromEntries(times(count, (index) => [`key-${index}`, value]));
}

function configMap(name: string, data: JsonMap = {}, annotations: JsonMap = {}): string {
  return JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, annotations }, data });
}

function unserved(name: string, spec: unknown, annotations: JsonMap = {}): string {
  return JSON.stringify({ apiVersion: 'example.com/v1', kind: 'Thing', metadata: { name, annotations }, spec });
}

/** A step of a plan is sealed and stored, and not applied. */
function secretElsewhere(name: string, stringData: JsonMap): string {
  const metadata = { name, namespace: 'elsewhere', annotations: { 'towline.dev/plan': 'unused' } };
  return JSON.stringify({ apiVersion: 'v1', kind: 'Secret', metadata, stringData });
}

/** Spreads documents evenly over this many files. */
function filesOf(documents: readonly string[], count: number, folder = ''): Record<string, string> {
  const each = Math.ceil(documents.length / count);
  const file = (index: number): string => documents.slice(index * each, (index + 1) * each).join('\n---\n');
  return Object.fromEntries(times(count, (index) => [`${folder}${index}.yaml`, file(index)]));
}

/** Deploys the documents with a hook, and then a commit that changes one object. */
async function renderTwice(trial: Trial, documents: readonly string[], files: number): Promise<void> {
  await trial.deploy({ ...filesOf(documents, files), 'hook.yaml': configMap('hook', {}, HOOK) }, UNSERVED);
  await trial.push({ 'hook.yaml': configMap('hook', { a: 'b' }, HOOK) }, UNSERVED);
}

/** Deploys an object, edits it as kubectl would, and waits until no value of the edit is left. */
async function mendsDrift(trial: Trial, resource: Resource, object: KubeObject, patch: JsonMap): Promise<void> {
  const { cluster, options } = trial.rig;
  const address = { namespace: trial.tenant.namespace, name: object.metadata.name };
  await trial.deploy({ 'a.yaml': JSON.stringify(object) }, 'Succeeded');
  await cluster.client.patch(resource, address, patch, { fieldManager: 'kubectl-edit' });
  const isMended = async (): Promise<boolean> =>
    !JSON.stringify(await cluster.client.get(resource, address)).includes('"edited"');
  await eventually(isMended, { timeoutMs: options.timeoutSeconds * 1000, intervalMs: 1000 });
}

/** Serves one file at every path while `work` runs. */
async function serving(content: string, work: (url: string) => Promise<void>): Promise<void> {
  const server = createServer((_, response) => response.end(content));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  await work(`http://127.0.0.1:${(server.address() as AddressInfo).port}`).finally(() => server.close());
}

export const INPUTS: Record<string, (trial: Trial) => Promise<void>> = {
  async 'many-objects'(trial) {
    const objects = times(trial.size(MAX_OBJECTS - 1), (index) => configMap(`c${index}`));
    await trial.deploy({ ...filesOf(objects, trial.size(MAX_FILES - 1)), 'last.yaml': configMap('a') }, 'Succeeded');
    await trial.push({ 'last.yaml': configMap('b') }, 'Succeeded');
  },

  'largest-render'(trial) {
    const spec = keys(150);
    return renderTwice(
      trial,
      times(trial.size(MAX_OBJECTS - 1), (index) => unserved(`t${index}`, spec)),
      100,
    );
  },

  'largest-objects'(trial) {
    const spec = times(trial.size(2500), () => keys(90));
    return renderTwice(
      trial,
      times(15, (index) => unserved(`t${index}`, spec)),
      15,
    );
  },

  'sealed-objects'(trial) {
    const text = '{"title": "A panel", "query": "rate(requests[5m])"},\n'.repeat(trial.size(18_000));
    const fields = times(trial.size(2500), () => keys(90));
    const objects = times(16, (index) => unserved(`t${index}`, [index % 2 ? fields : text + index, 'a-password']));
    return renderTwice(trial, [secretElsewhere('s', { password: 'a-password' }), ...objects], 17);
  },

  'sealed-secrets'(trial) {
    const dataOf = (index: number): JsonMap =>
      index % 10
        ? { file: `a line of file ${index}\n`.repeat(trial.size(45_000)) }
        : keys(trial.size(25_000), `v-${index}`);
    const secrets = times(40, (index) => secretElsewhere(`s${index}`, dataOf(index)));
    return renderTwice(trial, [unserved('t', {}), ...secrets], 41);
  },

  'deep-nesting'(trial) {
    const spec = times(190, String).reduce((inner: unknown) => ({ a: inner, b: 1 }), 1);
    return renderTwice(
      trial,
      times(trial.size(10_000), (index) => unserved(`t${index}`, spec)),
      100,
    );
  },

  async 'large-chart'(trial) {
    const spec = { ...keys(150), random: '{{ randAlphaNum 8 }}' };
    const templates = times(trial.size(5000), (index) => unserved(`t${index}`, spec));
    const schema = {
      examples: [
        Object.fromEntries(
          times(trial.size(50_000), (index) => [`p${index}`, { type: 'string', description: 'A value' }]),
        ),
      ],
    };
    const text = { 'notes.txt': '{{ now | f (.A "B") }}\n'.repeat(trial.size(180_000)) };
    const chart = { ...chartOf([]), ...text, 'values.schema.json': JSON.stringify(schema) };
    await trial.deploy({ ...chart, ...filesOf(templates, trial.size(100), 'templates/') }, UNSERVED);
  },

  async 'chart-crds'(trial) {
    const spec = times(trial.size(2500), () => keys(90));
    const files = filesOf(
      times(8, (index) => unserved(`t${index}`, spec)),
      8,
      'crds/',
    );
    await trial.deploy({ ...chartOf([]), ...files }, UNSERVED);
  },

  async substitute(trial) {
    const count = trial.size(20_000);
    const stringData = Object.fromEntries(times(count, (index) => [`V${index}`, `secret-$$-${index}`]));
    await trial.tenant.create(SECRETS, 'variables', { stringData });
    const objects = times(trial.size(MAX_OBJECTS - 1), (index) =>
      unserved(`t${index}`, keys(20, `\${V${index % count}^^}`)),
    );
    const template = [{ substitute: { valuesFrom: [{ secretRef: { name: 'variables' } }] } }];
    await trial.deploy(filesOf(objects, 100), UNSERVED, { template });
  },

  waves(trial) {
    const count = trial.size(MAX_OBJECTS - 1);
    const marks = (index: number): JsonMap => ({
      'argocd.argoproj.io/sync-wave': String(index),
      'kapp.k14s.io/change-group': `g${index % 30}-${Math.floor(index / 30)}`,
      'kapp.k14s.io/change-rule': `upsert after upserting g${(index % 30) + 1}-${Math.floor(index / 30)}`,
    });
    return renderTwice(
      trial,
      times(count, (index) => unserved(`t${index}`, {}, marks(index))),
      100,
    );
  },

  hooks(trial) {
    const hooks = times(trial.size(3000), (index) => configMap(`h${index}`, {}, HOOK));
    return trial.deploy({ ...filesOf(hooks, 10), 'a.yaml': configMap('a') }, 'Succeeded');
  },

  'many-fields'(trial) {
    const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data: keys(trial.size(25_000)) };
    return mendsDrift(trial, CONFIG_MAPS, object, { data: keys(trial.size(12_000), 'edited') });
  },

  'long-list'(trial) {
    const templateOf = (value: string): JsonMap => {
      const env = times(trial.size(5000), (index) => ({ name: `V${index}`, value }));
      return { template: { spec: { containers: [{ name: 'a', image: 'a', env }] } } };
    };
    const resource = {
      apiVersion: 'v1',
      kind: 'ReplicationController',
      plural: 'replicationcontrollers',
      namespaced: true,
    };
    const spec = mergeValues(
      { replicas: 0, template: { metadata: { labels: { a: 'b' } } } },
      templateOf('value'),
      false,
    );
    const object = { apiVersion: 'v1', kind: resource.kind, metadata: { name: 'a' }, spec };
    return mendsDrift(trial, resource, object, { spec: templateOf('edited') });
  },

  async values(trial) {
    const valuesOf = (name: string): string => JSON.stringify({ [name]: keys(trial.size(40_000), `${name}-v`) });
    const names = times(7, (index) => `v${index}`);
    for (const name of names) await trial.tenant.create(CONFIG_MAPS, name, { data: { 'values.yaml': valuesOf(name) } });
    const list = JSON.stringify({ list: times(trial.size(40_000), (index) => `secret-item-${index}`) });
    await trial.tenant.create(SECRETS, 'values', { stringData: { 'values.yaml': list } });
    const valuesFrom = [...names.map((name) => ({ configMapRef: { name } })), { secretRef: { name: 'values' } }];
    await trial.deploy(chartOf([configMap('a')]), 'Succeeded', { valuesFrom });
  },

  async takeover(trial) {
    const count = trial.size(20_000);
    const metadata = {
      name: 'a',
      namespace: trial.tenant.namespace,
      annotations: { 'meta.helm.sh/release-name': 'a' },
    };
    await trial.tenant.create(SECRETS, 'a', { metadata, stringData: keys(count) });
    const stringData = keys(count, '{{ randAlphaNum 12 }}');
    const secret = JSON.stringify({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' }, stringData });
    await trial.deploy(chartOf([secret]), 'Succeeded', { deploy: [{ apply: { adopt: true } }] });
  },

  async lookup(trial) {
    const data = keys(1500);
    await inParallel(times(trial.size(400), String), (index) =>
      trial.tenant.create(CONFIG_MAPS, `c${index}`, { data }),
    );
    const count = '{{ len (lookup `v1` `ConfigMap` .Release.Namespace ``).items }}';
    await trial.deploy(chartOf([configMap('a', { count })]), 'Succeeded');
  },

  stderr: (trial) =>
    trial.deploy(chartOf([`{{ fail (repeat ${trial.size(4 * MIB)} "a:/ \\t@\\n") }}`]), 'TemplateFailed'),

  async tags(trial) {
    const repository = await trial.commit({ 'a.yaml': configMap('a') });
    const commit = await repository.git('rev-parse', 'main');
    const tags = times(trial.size(450_000), (index) => `${commit} refs/tags/v1.${index % 997}.${index}\n`);
    await writeFile(join(repository.dir, 'packed-refs'), tags.sort().join(''));
    const git = { url: repository.url, refSelection: { semver: { constraints: '1.x' } } };
    await trial.create('Succeeded', { fetch: [{ git }] });
  },

  'helm-index'(trial) {
    const release = (index: number): string => `  - {version: 1.${index % 997}.${index}, urls: [c-${index}.tgz]}\n`;
    return serving(`entries:\n  c:\n${times(trial.size(490_000), release).join('')}`, (url) =>
      trial.create('VersionNotFound', { fetch: [{ helmChart: { name: 'c', version: '2.x', repository: { url } } }] }),
    );
  },

  async 'large-folder'(trial) {
    const others = times(trial.size(49_000), (index) => [`notes/${index}.txt`, '']);
    await trial.deploy(
      { ...(Object.fromEntries(others) as Record<string, string>), 'a.yaml': configMap('a') },
      'Succeeded',
    );
  },

  async webhook(trial) {
    const commits = times(trial.size(190_000), (index) => ({ id: String(index), added: ['a'], author: { name: 'a' } }));
    await trial.rig.agent.notify('https://example.com/shop.git', { commits });
  },
};
