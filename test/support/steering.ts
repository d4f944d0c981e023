import { expect } from 'vitest';
import { textAt } from '../../src/api/json.ts';
import { CLI_FIELD_MANAGER, LABEL } from '../../src/api/marks.ts';
import type { KubeObject } from '../../src/api/object.ts';
import type { AppStatus } from '../../src/api/status.ts';
import { cluster } from './cluster.ts';
import { towline } from './commands.ts';
import { eventually } from './eventually.ts';
import { configMap, secret } from './manifests.ts';
import type { RunResult } from './run.ts';
import type { Tenant } from './tenant.ts';
import type { TestApp } from './test-app.ts';

export const CLOSED = [{ kind: 'deny', cron: '* * * * *' }];

export function towlineIn({ namespace }: Tenant, ...args: string[]): Promise<RunResult> {
  return towline([...args, '-n', namespace], { env: { KUBECONFIG: cluster.kubeconfig } });
}

/** A ConfigMap that says which version of an App is deployed. */
export function version(key: string, name = 'map'): KubeObject {
  return configMap(name, { key });
}

export async function liveVersion(tenant: Tenant, name = 'map'): Promise<string | undefined> {
  return textAt(await tenant.get(configMap(name)), 'data', 'key');
}

/** Changes the ConfigMap by hand, and waits until it is back at that version. */
export async function expectMendedTo(tenant: Tenant, key: string, name = 'map'): Promise<void> {
  await tenant.patch(configMap(name), { data: { key: 'by hand' } });
  await eventually(async () => expect(await liveVersion(tenant, name)).toBe(key));
}

/** Steers as kubectl would, and waits for the agent's answer. */
export async function ask(
  tenant: Tenant,
  app: TestApp,
  name: 'sync' | 'approve' | 'rollback' | 'resume',
  value: string,
): Promise<AppStatus> {
  await tenant.patch(
    app.manifest,
    { metadata: { annotations: { [`towline.dev/${name}`]: value } } },
    CLI_FIELD_MANAGER,
  );
  return app.until(({ requests }) => expect(requests?.[name]).toBe(value));
}

export function pendingOn(app: TestApp, reason: string): Promise<AppStatus> {
  return app.until(({ pending }) => expect(pending).toMatchObject({ reason, revision: app.revision }));
}

export function heldAt(app: TestApp, revision: string | undefined): Promise<AppStatus> {
  return app.until((status) => expect(status).toMatchObject({ hold: { revision }, appliedRevision: revision }));
}

export function storedRenders(tenant: Tenant): Promise<KubeObject[]> {
  return tenant.list(secret(''), `${LABEL.storedFor},!${LABEL.outbox}`);
}
