import { generateKeyPairSync } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import type { Subprocess } from '../../host/subprocess.ts';
import { areControllersReady, isApiServerReady, kubeconfigOf, type ClusterAccess } from './access.ts';
import { CONTROLLER_SPEED_FLAGS, sharedApiServerFlags, type Backend, type BackendSetup } from './backend.ts';
import type { LocalPrograms } from './find.ts';

// etcd has no authentication, so it listens on Unix sockets in the private folder. It requires host:port names.
const ETCD_SOCKET = 'etcd:0';
const ETCD_FLAGS = [
  'data-dir=etcd',
  `listen-client-urls=unix://${ETCD_SOCKET}`,
  `advertise-client-urls=unix://${ETCD_SOCKET}`,
  'listen-peer-urls=unix://etcd-peer:0',
  'unsafe-no-fsync',
];
/** The API server generates this file: its certificate, followed by its CA's. */
const CERTIFICATES = 'certificates/apiserver.crt';
const SIGNING_KEY = 'service-accounts.key';

/** With heaps this small, Go would spend much of its time collecting garbage. */
const FEWER_COLLECTIONS = { GOGC: '300' };

const API_SERVER_FLAGS = [
  `etcd-servers=unix://${ETCD_SOCKET}`,
  'bind-address=127.0.0.1',
  'advertise-address=127.0.0.1',
  'endpoint-reconciler-type=none',
  'cert-dir=certificates',
  'authorization-mode=RBAC',
  'service-account-issuer=https://kubernetes.default.svc',
  `service-account-key-file=${SIGNING_KEY}`,
  `service-account-signing-key-file=${SIGNING_KEY}`,
  'service-cluster-ip-range=10.96.0.0/16',
  'allow-privileged=true',
  'profiling=false',
];

const CONTROLLER_FLAGS = [
  'kubeconfig=controller.kubeconfig',
  'secure-port=0',
  'leader-elect=false',
  `root-ca-file=${CERTIFICATES}`,
  `service-account-private-key-file=${SIGNING_KEY}`,
  'flex-volume-plugin-dir=volume-plugins',
  ...CONTROLLER_SPEED_FLAGS,
];
/** The EndpointSlice controller would warn about every Service, since no pod has a node. */
const ALL_CONTROLLERS = ['*', '-endpointslice-controller'];

/** etcd, kube-apiserver and kube-controller-manager as processes of this machine. */
export async function startLocalBackend(programs: LocalPrograms, setup: BackendSetup): Promise<Backend> {
  const { scratch, port, tokens, signal } = setup;
  const env = { ...FEWER_COLLECTIONS, ...setup.env };
  const start = (name: string, command: string, flags: string[], more = {}): Subprocess =>
    scratch.start(name, { command, args: flags.map((flag) => `--${flag}`), env: { ...env, ...more } });
  const accessAs = async (token: string): Promise<ClusterAccess> => {
    return { server: `https://127.0.0.1:${port}`, ca: await readFile(scratch.path(CERTIFICATES), 'utf8'), token };
  };

  const etcd = start('etcd', programs.etcd, ETCD_FLAGS, { ETCD_UNSUPPORTED_ARCH: process.arch });
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  await writeFile(scratch.path(SIGNING_KEY), privateKey.export({ type: 'sec1', format: 'pem' }));
  await etcd.until('listen', () => existsSync(scratch.path(ETCD_SOCKET)), signal);

  let apiServer: Subprocess | undefined;
  const startApiServer = async (): Promise<void> => {
    const flags = [...API_SERVER_FLAGS, `secure-port=${port}`, ...sharedApiServerFlags('.', setup)];
    apiServer ??= start('kube-apiserver', programs.apiServer, flags);
    await apiServer.until('become ready', async () => isApiServerReady(await accessAs(tokens.admin)), signal);
  };
  const stopApiServer = async (): Promise<void> => {
    // After SIGTERM the API server would serve open watches for another minute.
    await apiServer?.kill();
    apiServer = undefined;
  };
  await startApiServer();

  const access = await accessAs(tokens.controller);
  await writeFile(scratch.path('controller.kubeconfig'), kubeconfigOf(access));
  const controllerFlags = [...CONTROLLER_FLAGS, `controllers=${(setup.controllers ?? ALL_CONTROLLERS).join()}`];
  const controllers = start('kube-controller-manager', programs.controllerManager, controllerFlags);
  await controllers.until('become ready', () => areControllersReady(access), signal);
  return {
    access: { ...access, token: tokens.admin },
    startApiServer,
    stopApiServer,
    apiServerPid: () => apiServer?.pid,
  };
}
