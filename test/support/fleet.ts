import { expect } from 'vitest';
import type { JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import type { Pending } from '../../src/api/status.ts';
import { toYaml } from '../../src/api/yaml.ts';
import { appOf, configMap } from './manifests.ts';
import type { Tenant } from './tenant.ts';
import type { TestApp } from './test-app.ts';

export function namesOf(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix}${index}`);
}

/** A child App that deploys a ConfigMap of its own name, and has no source to poll. */
export function inlineChild(name: string, spec: JsonMap = {}): KubeObject {
  const fetch = [{ inline: { paths: { 'map.yaml': toYaml(configMap(name)) } } }];
  return appOf(name, { fetch, syncPeriod: '1h', ...spec });
}

/** Waits until the parent is Ready on its last commit, with a prune that waits for approval. */
export async function waitingPrune(parent: TestApp, summary: RegExp): Promise<Pending> {
  const { pending } = await parent.until(({ pending, conditions }) => {
    expect(pending?.id ?? '').toMatch(/^prune-/);
    expect(pending?.summary).toMatch(summary);
    expect(pending).toMatchObject({ reason: 'AwaitingApproval', revision: parent.revision });
    expect(conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
  });
  return pending as Pending;
}

/** The names of the tenant's Apps that are not being deleted, apart from the parent. */
export async function childNamesOf(tenant: Tenant, parent: TestApp): Promise<string[]> {
  const apps = await tenant.list(appOf('', {}));
  const live = apps.flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.name));
  return live.filter((name) => name !== parent.manifest.metadata.name);
}

/** Whether any version of the App has had a pending change. */
export function hasEverWaited({ seen }: Tenant, { manifest }: TestApp): boolean {
  return seen.some(({ metadata, status }) => metadata.name === manifest.metadata.name && status?.pending !== undefined);
}
