import { expect } from 'vitest';
import type { JsonMap } from '../../src/api/json.ts';
import { CLI_FIELD_MANAGER } from '../../src/api/marks.ts';
import { promoteRequest } from '../../src/api/promotion.ts';
import type { AppStatus } from '../../src/api/status.ts';
import type { GitRepository } from './git-repository.ts';
import type { Tenant } from './tenant.ts';
import type { TestApp } from './test-app.ts';

/** Renders a ConfigMap that is named like the App, so that all stages can deploy one folder. */
export function release(key: string, folder = ''): Record<string, string> {
  const text = `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ values.stage }}\ndata:\n  key: "${key}"\n`;
  return { [`${folder}map.yaml.njk`]: text };
}

/** Creates an App that deploys the repository, with its name as the value `stage`. */
export async function stage(
  tenant: Tenant,
  name: string,
  repository: GitRepository,
  spec: JsonMap = {},
): Promise<TestApp> {
  const fetch = [{ git: { url: repository.url } }];
  const app = tenant.handle(name, repository, { fetch, values: { stage: name }, ...spec });
  await tenant.create(app.manifest);
  return app;
}

export function from(...names: string[]): { from: { name: string }[] } {
  return { from: names.map((name) => ({ name })) };
}

/** Waits until the App is Ready on the revision. */
export function runs(app: TestApp, revision: string): Promise<AppStatus> {
  return app.until(({ appliedRevision, conditions, friendlyDescription }) => {
    expect(appliedRevision, friendlyDescription).toBe(revision);
    expect(conditions, friendlyDescription).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
  });
}

export function waits(app: TestApp, message: RegExp): Promise<AppStatus> {
  return app.until(({ promotion, friendlyDescription }) =>
    expect(promotion?.message ?? '', friendlyDescription).toMatch(message),
  );
}

let requests = 0;

/** Asks as `towline promote` does, and waits for the agent's answer. */
export async function promote(tenant: Tenant, app: TestApp, revision?: string): Promise<AppStatus> {
  const id = `request-${++requests}.`;
  const annotations = { 'towline.dev/promote': promoteRequest(id, revision) };
  await tenant.patch(app.manifest, { metadata: { annotations } }, CLI_FIELD_MANAGER);
  return app.until((status) => expect(status.requests?.promote).toContain(id));
}
