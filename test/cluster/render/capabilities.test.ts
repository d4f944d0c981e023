import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, inject } from 'vitest';
import { parseAppSpec } from '../../../src/api/spec/app.ts';
import { LookupLog } from '../../../src/app/observe/lookup-log.ts';
import { openLookupServer } from '../../../src/app/observe/lookup-server.ts';
import { folderTree } from '../../../src/fetch/folder.ts';
import { pathFolders } from '../../../src/host/programs.ts';
import { KubeClient } from '../../../src/kube/client.ts';
import type { DiscoveredResource, DiscoveryList } from '../../../src/kube/discovery.ts';
import { Transport } from '../../../src/kube/transport.ts';
import { Renderer, type Rendered } from '../../../src/render/renderer.ts';
import { connectionOf } from '../../../src/sandbox/control-plane/access.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import { admin, cluster } from '../../support/cluster.ts';
import { configMap, widget, widgetCrd } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';
import { onTestFinished } from '../../support/test-end.ts';

const GROUP = 'metrics.example.com';

const has = (api: string): string => `(.Capabilities.APIVersions.Has ${api})`;
const outOf = ({ objects }: Rendered): unknown => objects.at(-1)?.manifest.out;

/** A client for the real API server, which also lists an aggregated API that does not answer. */
async function clientDuringOutage(resources?: DiscoveredResource[]): Promise<KubeClient> {
  const proxy = await startApiProxy(cluster.access);
  proxy.handle = async ({ request: { url = '' }, response, send, relay }) => {
    if (url.startsWith(`/apis/${GROUP}/`)) return response.writeHead(503).end('service unavailable');
    if (url !== '/apis') return relay();
    const list = (await json(await send())) as DiscoveryList;
    list.items.push({ metadata: { name: GROUP }, versions: [{ version: 'v1', freshness: 'Stale', resources }] });
    return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(list));
  };
  return new KubeClient(new Transport(connectionOf(proxy.access)));
}

describe.each(['4', '3'])('helm %s', (major) => {
  /** Renders a chart that shows the list of `expressions` in the field `out`. */
  async function render(
    client: KubeClient,
    expressions: string[],
    more: Record<string, string> = {},
    lookups = new LookupLog('team/app'),
  ): Promise<Rendered> {
    const dir = await mkdtemp(join(tmpdir(), 'towline-capabilities-'));
    const toolFolders = [major === '3' ? inject('helm3') : [], pathFolders(process.env)].flat();
    const renderer = new Renderer({ toolFolders, cacheDir: dir });
    onTestFinished(() => renderer.close().then(() => rm(dir, { recursive: true })));
    const template = `apiVersion: v1\nkind: A\nmetadata: {name: a}\nout: {{ list ${expressions.join(' ')} | toJson }}`;
    const files = { 'Chart.yaml': 'apiVersion: v2\nname: c\nversion: 1.0.0', 'templates/a.yaml': template, ...more };
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(dir, 'chart', path)), { recursive: true });
      await writeFile(join(dir, 'chart', path), text);
    }
    const spec = parseAppSpec({ serviceAccountName: 'deployer', fetch: [{ inline: { paths: files } }] });
    return renderer.render({
      app: { metadata: { name: 'app', namespace: 'default' }, spec },
      sources: [{ revision: '', tree: folderTree(dir), root: 'chart', mount: '' }],
      references: () => expect.unreachable(),
      download: () => expect.unreachable(),
      openCluster: () => openLookupServer(client, lookups),
      signal: new AbortController().signal,
    });
  }

  test("a chart sees the cluster's version, its APIs and its objects", async ({ tenant }) => {
    await tenant.create(configMap('found', { key: 'looked up' }));
    const { gitVersion } = await admin.request<{ gitVersion: string }>({ method: 'GET', path: '/version' });
    const found = `(lookup "v1" "ConfigMap" "${tenant.namespace}" "found").data.key`;
    const asked = ['.Capabilities.KubeVersion.Version', has('"policy/v1"'), has('"policy/v1beta1"'), found];
    expect(outOf(await render(admin, asked))).toEqual([gitVersion, true, false, 'looked up']);
  });

  test("the kinds in a chart's crds/ are served and empty before they are applied, as after", async ({ tenant }) => {
    const { group, namespace } = tenant;
    const lookup = (name: string): string => `(lookup "${group}/v1" "Widget" "${namespace}" "${name}")`;
    const asked = [has(`"${group}/v1"`), has(`"${group}/v1/Widget"`), lookup('w'), `(empty ${lookup('')}.items)`];
    const crds = { 'crds/a.json': JSON.stringify(widgetCrd(group)) };
    const lookups = new LookupLog('team/app');
    expect(outOf(await render(admin, asked, crds, lookups))).toEqual([true, true, {}, true]);
    const own = [{ manifest: widget(group, 'w'), origin: '' }];
    lookups.markRendered(own);
    expect(lookups.missedOwnObject).toBe(true);
    await expect(render(admin, asked)).rejects.toThrow('unable to get apiresource');

    await tenant.create(widgetCrd(group));
    expect(outOf(await render(admin, asked, crds))).toEqual([true, true, {}, true]);
    await tenant.create(widget(group, 'w'));
    expect(outOf(await render(admin, asked, crds))).toMatchObject([true, true, { kind: 'Widget' }, false]);
  });

  test('an aggregated API that does not answer is still there, with any kind that the chart names', async () => {
    const asked = [`"${GROUP}/v1"`, `"${GROUP}/v1/Gauge"`, `(print "${GROUP}/v1/" .Values.kind)`, `"${GROUP}/v2"`];
    const rendered = await render(await clientDuringOutage(), asked.map(has), { 'values.yaml': 'kind: Meter' });
    expect(outOf(rendered)).toEqual([true, true, true, false]);
  });

  test('an aggregated API whose kinds the API server remembers has only those', async () => {
    const client = await clientDuringOutage([
      { resource: 'gauges', responseKind: { kind: 'Gauge' }, scope: 'Cluster' },
    ]);
    expect(outOf(await render(client, [`"${GROUP}/v1/Gauge"`, `"${GROUP}/v1/Meter"`].map(has)))).toEqual([true, false]);
  });

  test('a lookup in an aggregated API that does not answer fails the render, which is retried', async () => {
    const rendering = render(await clientDuringOutage(), [`(lookup "${GROUP}/v1" "Gauge" "" "a")`]);
    await expect(rendering).rejects.toMatchObject({ details: { reason: 'ApiUnavailable' } });
    await expect(rendering).rejects.not.toHaveProperty('details.terminal');
  });
});
