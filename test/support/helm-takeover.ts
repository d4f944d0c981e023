import { join } from 'node:path';
import { expect, inject } from 'vitest';
import type { HelmReleaseStatus } from '../../src/api/helm-release.ts';
import { valueAt } from '../../src/api/json.ts';
import type { Objects } from './objects.ts';
import { deployment, secret } from './manifests.ts';
import type { TestApp } from './test-app.ts';

export const ADOPT = { name: 'shop', apply: { adopt: true } };

export function helmProgram(major: number): string {
  return major === 3 ? join(inject('helm3'), 'helm') : 'helm';
}

/** A chart that generates values in the ways that published ones do. */
export const GENERATING_CHART = {
  'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  'values.yaml': 'host: db\nadmin: first-admin-password\n',
  'templates/login.yaml': `{{ $password := randAlphaNum 24 }}{{ $ca := genCA "shop" 30 }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  password: {{ $password | b64enc }}
  ca.crt: {{ $ca.Cert | b64enc }}
  ca.key: {{ $ca.Key | b64enc }}
stringData:
  url: postgres://shop:{{ $password }}@{{ .Values.host }}/shop
  admin: {{ htpasswd "admin" .Values.admin | quote }}`,
  'templates/found.yaml': `{{ $old := (lookup "v1" "Secret" .Release.Namespace "found").data | default dict }}
apiVersion: v1
kind: Secret
metadata: {name: found}
data:
  password: {{ $old.password | default (randAlphaNum 24 | b64enc) }}`,
  'templates/web.yaml': JSON.stringify(deployment('web')).replace(
    '"template":{"metadata":{',
    `$&"annotations":${JSON.stringify({
      'checksum/login': '{{ include `shop/templates/login.yaml` . | sha256sum }}',
      'checksum/found': '{{ include `shop/templates/found.yaml` . | sha256sum }}',
    })},`,
  ),
};

/** What a takeover of that chart must leave as it is. */
export async function generatedState(objects: Objects): Promise<unknown[]> {
  const live = await Promise.all([secret('login'), secret('found'), deployment('web')].map((one) => objects.get(one)));
  return live.map((object) => [object?.metadata.uid, object?.data, valueAt(object, 'spec', 'template')]);
}

/** Waits until the status says this of Helm's record. */
export async function expectRecord(app: TestApp, record: HelmReleaseStatus['record'], message = /./): Promise<void> {
  await app.until(({ helmReleases, friendlyDescription }) =>
    expect(helmReleases, friendlyDescription).toMatchObject([{ record, message: expect.stringMatching(message) }]),
  );
}

/** The content of each revision that Helm sees, or that is retired, by its number. */
export async function revisionsIn(objects: Objects, owner = 'helm'): Promise<Record<string, unknown>> {
  const stored = await objects.list(secret(''), `owner=${owner}`);
  return Object.fromEntries(stored.map(({ metadata, data }) => [metadata.labels?.version, data]));
}

export function retiredIn(objects: Objects): Promise<Record<string, unknown>> {
  return revisionsIn(objects, 'towline-retired-helm');
}
