import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inject } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { cluster } from '../cluster.ts';
import { GitServer } from '../git-server.ts';
import { deployment, job } from '../manifests.ts';
import { startRegistry, type RegistryOptions, type TestRegistry } from '../servers/registry.ts';
import { test as base, type Tenant } from '../tenant.ts';
import { describeNode } from './describe.ts';
import { BUSYBOX_IMAGE } from './images.ts';
import { exposed } from './network.ts';
import { REGISTRY_HOSTS } from './start-node.ts';

/** The agent's pod has a loopback of its own, so repositories are named by the node's address. */
class NodeGitServer extends GitServer {
  private nodeUrl = '';

  override get url(): string {
    return this.nodeUrl;
  }

  override async start(): Promise<void> {
    await super.start();
    this.nodeUrl = await exposed(super.url);
  }
}

/**
 * The `test` of the cluster tests, with a git server that pods reach.
 * A test with a `tenant` that fails prints the state of the node.
 */
export const test = base.extend<{ git: GitServer; tenant: Tenant }>({
  async git({ task }, use) {
    const root = await mkdtemp(join(tmpdir(), `towline-${task.id}-`));
    const git = new NodeGitServer({ root, env: process.env, cachesPolls: true });
    await git.start();
    await use(git);
    await git.stop();
  },
  async tenant({ task, newTenant }, use) {
    await use(await newTenant());
    if (task.result?.state === 'fail') console.error(await describeNode(cluster, inject('nodeLogs')));
  },
});

/** A registry that the agent and the kubelet reach at `host`, over plain HTTP. Push to `registry.host`. */
export async function startNodeRegistry(options?: RegistryOptions): Promise<{ registry: TestRegistry; host: string }> {
  const registry = await startRegistry(options);
  const host = await exposed(registry.host);
  await mkdir(join(REGISTRY_HOSTS, host), { recursive: true });
  // containerd 1.6 ignores a file with no `host`, and without `server` tries HTTPS for an image that is missing.
  await writeFile(join(REGISTRY_HOSTS, host, 'hosts.toml'), `server = "http://${host}"\n[host."http://${host}"]\n`);
  return { registry, host };
}

/** A container that runs a shell script. */
export function shell(script: string, fields: JsonMap = {}): JsonMap {
  return { name: 'main', image: BUSYBOX_IMAGE, command: ['sh', '-c', script], ...fields };
}

/** The first process of a container gets only the signals that it handles. */
export const SERVE = 'trap "exit 0" TERM; sleep infinity & wait';

export function deploymentOf(name: string, container: JsonMap, spec: JsonMap = {}): KubeObject {
  const template = { metadata: { labels: { app: name } }, spec: { containers: [container] } };
  return deployment(name, undefined, { replicas: 1, template, ...spec });
}

export function jobOf(name: string, container: JsonMap, spec: JsonMap = {}): KubeObject {
  return job(name, undefined, { template: { spec: { containers: [container], restartPolicy: 'Never' } }, ...spec });
}
