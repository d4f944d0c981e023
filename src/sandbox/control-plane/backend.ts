import { randomBytes, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { retry } from '../../host/retry.ts';
import type { Scratch } from '../../host/scratch.ts';

const ADMIN_USER = 'admin';
const CONTROLLER_USER = 'system:kube-controller-manager';
export const AUDIT_LOG = 'audit.log';

/** The input of a backend, which is one way to run the control plane. */
export interface BackendSetup {
  scratch: Scratch;
  port: number;
  tokens: { admin: string; controller: string };
  audit: boolean;
  signal?: AbortSignal;
}

export interface Backend {
  /** The CA certificate of the API server. */
  ca: string;
  stopApiServer(): Promise<void>;
  /** Resolves once the API server is ready. */
  startApiServer(): Promise<void>;
  /** Stops anything that removing the scratch folder does not stop. */
  stop?(): Promise<unknown>;
}

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'None', users: ['system:apiserver', CONTROLLER_USER] }, { level: 'Metadata' }],
};

export async function prepareBackend(scratch: Scratch, audit: boolean, signal?: AbortSignal): Promise<BackendSetup> {
  const tokens = { admin: randomBytes(24).toString('hex'), controller: randomBytes(24).toString('hex') };
  const users = [
    [tokens.admin, ADMIN_USER, ADMIN_USER, 'system:masters'],
    [tokens.controller, CONTROLLER_USER, CONTROLLER_USER, 'system:masters'],
  ];
  await writeFile(scratch.path('tokens.csv'), users.map((user) => `${user.join(',')}\n`).join(''));
  await writeFile(scratch.path('audit-policy.json'), JSON.stringify(AUDIT_POLICY));
  if (audit) await writeFile(scratch.path(AUDIT_LOG), '');
  return { scratch, port: await freePort(), tokens, audit, signal };
}

/** The API server's flags, without dashes, for the files above. `dir` is where it sees the scratch folder. */
export function sharedApiServerFlags(dir: string, { audit }: BackendSetup): string[] {
  const auditing = [`audit-policy-file=${join(dir, 'audit-policy.json')}`, `audit-log-path=${join(dir, AUDIT_LOG)}`];
  // By default the log would be rotated at 100 MB, and counts would start again.
  return [`token-auth-file=${join(dir, 'tokens.csv')}`, ...(audit ? [...auditing, 'audit-log-maxsize=100000'] : [])];
}

/** At their defaults the controllers would be the slowest part of a test or a benchmark. */
export const CONTROLLER_SPEED_FLAGS = ['kube-api-qps=1000', 'kube-api-burst=2000', 'concurrent-namespace-syncs=20'];

/** Picks a port below the ephemeral range, so that no connection takes it while the API server restarts. */
function freePort(): Promise<number> {
  return retry({ maxAttempts: 100, isRetriable: () => true }, async () => {
    const server = createServer();
    const port = randomInt(10_000, 32_768);
    await once(server.listen(port, '127.0.0.1'), 'listening');
    await once(server.close(), 'close');
    return port;
  });
}
