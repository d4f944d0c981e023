import { randomBytes, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { retry } from '../../host/retry.ts';
import type { Scratch } from '../../host/scratch.ts';
import type { Environment } from '../../host/subprocess.ts';
import type { ClusterAccess } from './access.ts';

export const CONTROLLER_USER = 'system:kube-controller-manager';

export interface BackendOptions {
  /** More flags for the API server, without dashes. `dir` is where the API server sees the scratch folder. */
  apiServerFlags?: (scratch: Scratch, dir: string) => string[];
  /** The controllers to run, if not all. They must include those that `areControllersReady` waits for. */
  controllers?: readonly string[];
  /** More variables for the programs, where they are processes of this machine. */
  env?: Environment;
  /** Aborts the startup. */
  signal?: AbortSignal;
}

/** The input of a backend, which is one way to run the control plane. */
export interface BackendSetup extends BackendOptions {
  scratch: Scratch;
  port: number;
  tokens: { admin: string; controller: string };
}

export interface Backend {
  access: ClusterAccess;
  /** Kills the API server. Its data stays. */
  stopApiServer(): Promise<unknown>;
  /** Starts the API server again on the same port, and resolves once it is ready. */
  startApiServer(): Promise<void>;
  /** Absent if the API server runs in a container. */
  apiServerPid?(): number | undefined;
  /** Stops anything that removing the scratch folder does not stop. */
  stop?(): Promise<unknown>;
}

export async function prepareBackend(scratch: Scratch, options: BackendOptions): Promise<BackendSetup> {
  const tokens = { admin: randomBytes(24).toString('hex'), controller: randomBytes(24).toString('hex') };
  const users = [`${tokens.admin},admin,admin`, `${tokens.controller},${CONTROLLER_USER},${CONTROLLER_USER}`];
  await writeFile(scratch.path('tokens.csv'), users.map((user) => `${user},system:masters\n`).join(''));
  return { ...options, scratch, port: await freePort(), tokens };
}

/** The API server's flags for every backend, without dashes. `dir` is where it sees the scratch folder. */
export function sharedApiServerFlags(dir: string, { scratch, apiServerFlags }: BackendSetup): string[] {
  return [`token-auth-file=${join(dir, 'tokens.csv')}`, ...(apiServerFlags?.(scratch, dir) ?? [])];
}

/** At their defaults the controllers would be the slowest part of a test or a benchmark. */
export const CONTROLLER_SPEED_FLAGS = ['kube-api-qps=1000', 'kube-api-burst=2000', 'concurrent-namespace-syncs=20'];

/** Picks a port below the ephemeral range, so that no connection takes it while its server restarts. */
export function freePort(): Promise<number> {
  return retry({ maxAttempts: 100, isRetriable: () => true }, async () => {
    const server = createServer();
    const port = randomInt(10_000, 32_768);
    await once(server.listen(port, '127.0.0.1'), 'listening');
    await once(server.close(), 'close');
    return port;
  });
}
