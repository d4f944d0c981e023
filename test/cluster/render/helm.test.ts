import { expect } from 'vitest';
import { recordOf } from '../../../src/api/record.ts';
import { auditedRequests, sharedAgentLog } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { configMap, secret, widgetCrd } from '../../support/manifests.ts';
import { test } from '../../support/tenant.ts';

const chart = (template: string, more: Record<string, string> = {}): Record<string, string> => ({
  'Chart.yaml': 'apiVersion: v2\nname: c\nversion: 1.0.0',
  'templates/a.yaml': template,
  ...more,
});
const showing = (data: string): string => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: out}\ndata: { ${data} }\n`;

test.concurrent(
  'a render that cannot be repeated gets a warning, and a new CRD does not repeat it',
  async ({ tenant }) => {
    const marker = `{{ (lookup "v1" "ConfigMap" .Release.Namespace "marker").kind }}`;
    const files = chart(`${showing('token: x{{ randAlphaNum 20 }}')}# ${marker}`);
    const app = await tenant.deployed(files, { syncPeriod: '1s' });
    await app.event(/^RenderNotRepeatable: .*ConfigMap out data\.token/);
    const before = await tenant.live(configMap('out'));
    const externalInputs = async (): Promise<unknown> => recordOf(await app.get())?.deploys?.[0]?.externalInputs;
    for (const change of [widgetCrd(tenant.group), configMap('marker')]) {
      const seen = await externalInputs();
      await tenant.create(change);
      await eventually(async () => (await externalInputs()) !== seen);
    }
    await (await app.change({ syncPeriod: '1h' })).succeeded();
    expect(await tenant.live(configMap('out'))).toEqual(before);
  },
);

test.concurrent(
  "lookup has the App's rights, follows what it found, and shows no secret",
  async ({ tenant, newTenant }) => {
    const own = await newTenant({ rules: [{ apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['*'] }] });
    await own.create(secret('db', { password: 'first-secret' }));
    const password = '(lookup "v1" "Secret" .Values.from "db").data.password | b64dec';
    const files = chart(
      `${showing(`p: {{ ${password} }}`)}{{ if contains "bad" (${password}) }}{{ ${password} | fail }}{{ end }}`,
    );
    const app = await own.deployed(files, { values: { from: own.namespace }, syncPeriod: '1s' });
    await own.patch(secret('db'), { stringData: { password: 'bad-secret' } });
    expect(await app.failed('TemplateFailed')).toMatch(/templates\/a\.yaml.*\[redacted\]/);
    await own.patch(secret('db'), { stringData: { password: 'next-secret' } });
    await eventually(async () => expect((await own.live(configMap('out'))).data).toEqual({ p: 'next-secret' }));
    expect(JSON.stringify([own.seen, await app.events(), sharedAgentLog()])).not.toContain('bad-secret');

    await tenant.create(secret('db', { password: 'not-theirs' }));
    await app.change({ values: { from: tenant.namespace } });
    const account = `system:serviceaccount:${own.namespace}:deployer`;
    expect(await app.failed('TemplateFailed')).toContain(`"${account}" cannot get resource "secrets"`);
    const reads = (await auditedRequests(own.namespace)).filter(
      ({ verb, objectRef }) => verb === 'get' && objectRef?.namespace === own.namespace && objectRef.name === 'db',
    );
    expect(new Set(reads.map(({ impersonatedUser }) => impersonatedUser?.username))).toEqual(new Set([account]));
  },
);
