import { expect } from 'vitest';
import { textAt } from '../../../src/api/json.ts';
import { chartOf, helmHook, RANDOM } from '../../support/charts.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, secret, widget, widgetCrd } from '../../support/manifests.ts';
import { storedRenders } from '../../support/steering.ts';
import type { Content } from '../../support/test-app.ts';
import { agent, test } from './rig.ts';

const KEEPS_PASSWORD = `
{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  password: {{ dig "data" "password" (randAlphaNum 24 | b64enc) $old }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: out}
data: {
  version: "{{ .Capabilities.KubeVersion.Major }}.{{ .Capabilities.KubeVersion.Minor }}",
  served: "{{ .Capabilities.APIVersions.Has "policy/v1" }}",
  gone: "{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}",
  widgets: "{{ .Capabilities.APIVersions.Has (print .Values.group "/v1/Widget") }}" }`;

test.concurrent(
  'a chart sees the real cluster, and keeps a password across commits, new CRDs and a restart',
  async ({ own: tenant }) => {
    const app = await tenant.deployed(chartOf([KEEPS_PASSWORD]), { values: { group: tenant.group }, syncPeriod: '1s' });
    const { data: password } = await tenant.live(secret('login'));
    const { gitVersion } = await tenant.client.request<{ gitVersion: string }>({ method: 'GET', path: '/version' });
    const version = /\d+\.\d+/.exec(gitVersion)?.[0];
    expect((await tenant.live(configMap('out'))).data).toEqual({
      version,
      served: 'true',
      gone: 'false',
      widgets: 'false',
    });

    // The kind and its CRD come in one commit, so helm renders a kind that the cluster does not know.
    const kinds = {
      'crds/a.json': JSON.stringify(widgetCrd(tenant.group)),
      'templates/b.yaml': JSON.stringify(widget(tenant.group, 'w')),
    };
    await app.push(kinds);
    await eventually(async () => expect(textAt(await tenant.live(configMap('out')), 'data', 'widgets')).toBe('true'));
    const { appliedDigest, history } = await app.succeeded();

    await agent.restart(async () => {
      await tenant.create(widgetCrd(`other.${tenant.group}`));
      await tenant.delete(configMap('out'));
    });
    await tenant.live(configMap('out'));
    expect(await app.succeeded()).toMatchObject({ appliedDigest, history });
    expect((await tenant.live(secret('login'))).data).toEqual(password);
    expect((await app.events()).join()).not.toContain('RenderNotRepeatable');
  },
);

test.concurrent(
  'a commit that renders the same renews no password, although the stored render is lost',
  async ({ own: tenant }) => {
    const random = (extra: string): string =>
      `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: "{{ randAlphaNum 20 }}", extra: ${extra}}}`;
    const app = await tenant.deployed(chartOf([random('a')]));
    const { data } = await tenant.live(secret('login'));
    const loseRenderAndPush = (files: Content): Promise<unknown> =>
      agent.restart(async () => {
        for (const stored of await storedRenders(tenant)) await tenant.delete(stored);
        await app.push(files);
      });
    await loseRenderAndPush({ 'README.md': 'new' });
    await app.ready();
    expect((await tenant.live(secret('login'))).data).toEqual(data);
    await loseRenderAndPush(chartOf([random('b')]));
    await app.ready();
    expect(textAt(await tenant.live(secret('login')), 'data', 'extra')).toBe(btoa('b'));
  },
);

test.concurrent(
  "a kustomization's chart sees the cluster, runs its hooks but no test, and keeps a password across a restart",
  async ({ own: tenant }) => {
    const chart = chartOf([
      `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: "${RANDOM}"}}`,
      configMap('out', { widgets: '{{ .Capabilities.APIVersions.Has (print .Values.group `/v1/Widget`) }}' }),
      helmHook(configMap('hook', { namespace: '{{ .Release.Namespace }}' }), 'pre-install'),
      helmHook(configMap('test'), 'test'),
    ]);
    const entry = { name: 'shop', includeCRDs: true, valuesInline: { group: tenant.group } };
    const app = await tenant.deployed({
      'kustomization.yaml': JSON.stringify({ helmCharts: [entry] }),
      'charts/shop/crds/a.json': JSON.stringify(widgetCrd(tenant.group)),
      ...Object.fromEntries(Object.entries(chart).map(([path, text]) => [`charts/shop/${path}`, text])),
    });
    const { data } = await tenant.live(secret('login'));
    const { history } = await app.succeeded();
    expect((await tenant.live(configMap('out'))).data).toEqual({ widgets: 'true' });
    expect((await tenant.live(configMap('hook'))).data).toEqual({ namespace: tenant.namespace });
    expect(await tenant.get(configMap('test'))).toBeUndefined();

    await agent.restart(() => app.push({ 'README.md': 'new' }));
    expect((await app.succeeded()).history).toHaveLength(history?.length ?? 0);
    expect((await tenant.live(secret('login'))).data).toEqual(data);
  },
);
