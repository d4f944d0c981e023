import { execFile } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { areControllersReady, isApiServerReady } from './access.ts';
import { CONTROLLER_SPEED_FLAGS, sharedApiServerFlags, type Backend, type BackendSetup } from './backend.ts';
import { KUBERNETES_VERSION, type DockerPrograms } from './find.ts';

const READY_TIMEOUT_MS = 120_000;

/** k3s without a node, so pods do not run here either. testcontainers removes the container if this process dies. */
export async function startK3sBackend({ docker }: DockerPrograms, setup: BackendSetup): Promise<Backend> {
  const { GenericContainer } = await import('testcontainers');
  const container = await new GenericContainer(`rancher/k3s:v${KUBERNETES_VERSION}-k3s1`)
    .withCommand([
      'server',
      '--disable-agent',
      '--egress-selector-mode=disabled',
      '--disable=coredns,local-storage,metrics-server,servicelb,traefik',
      ...sharedApiServerFlags('/sandbox', setup).map((flag) => `--kube-apiserver-arg=${flag}`),
      ...CONTROLLER_SPEED_FLAGS.map((flag) => `--kube-controller-manager-arg=${flag}`),
      ...(setup.controllers ? [`--kube-controller-manager-arg=controllers=${setup.controllers.join()}`] : []),
    ])
    .withBindMounts([{ source: setup.scratch.dir, target: '/sandbox' }])
    .withExposedPorts({ container: 6443, host: setup.port })
    .withStartupTimeout(READY_TIMEOUT_MS)
    .start();
  const run = async (verb: string, ...args: string[]): Promise<string> =>
    (await promisify(execFile)(docker, [verb, container.getId(), ...args])).stdout;
  const stop = (): Promise<unknown> => container.stop();
  try {
    const ca = await run('exec', 'cat', '/var/lib/rancher/k3s/server/tls/server-ca.crt');
    const access = { server: `https://127.0.0.1:${setup.port}`, ca, token: setup.tokens.admin };
    const startApiServer = async (): Promise<void> => {
      await run('start');
      const deadline = Date.now() + READY_TIMEOUT_MS;
      while (!(await isApiServerReady(access)) || !(await areControllersReady(access))) {
        if (Date.now() > deadline) throw new Error(`k3s did not become ready within ${READY_TIMEOUT_MS / 1000} s`);
        await delay(250, undefined, { signal: setup.signal });
      }
    };
    await startApiServer();
    return { access, startApiServer, stopApiServer: () => run('kill'), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
