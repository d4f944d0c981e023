import { readdirSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { listAt, textAt, valueAt, type JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { SYSTEM_NAMESPACE as namespace } from '../../src/host/manifests.ts';
import { packagePath } from '../../src/host/package.ts';
import { LEASES, PODS } from '../../src/kube/resources.ts';
import { chartOf, helmHook } from '../support/charts.ts';
import { admin, kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { AGENT_IMAGE } from '../support/node/agent-image.ts';
import { jobOf, test } from '../support/node/fixtures.ts';
import { addImage, ctr } from '../support/node/images.ts';
import { startJournal } from '../support/node/journal.ts';
import { stdoutOf } from '../support/run.ts';
import { heldAt, liveVersion, towlineIn, version } from '../support/steering.ts';
import { onTestFinished } from '../support/test-end.ts';
import { writesOf } from '../support/writes.ts';

/** What OpenShift gives a pod: a user from the namespace's range, which no image knows, in the group root. */
const ASSIGNED = { runAsUser: 1_000_680_000, runAsGroup: 0, fsGroup: 1_000_680_000 };

function agentPods(): Promise<KubeObject[]> {
  return admin.list(PODS, { namespace, labelSelector: 'app.kubernetes.io/name=towline' });
}

async function leaseHolder(): Promise<string> {
  return textAt(await admin.get(LEASES, { namespace, name: 'towline' }), 'spec', 'holderIdentity') ?? '';
}

function leader(): Promise<KubeObject> {
  return eventually(async () => {
    const holder = await leaseHolder();
    const pod = (await agentPods()).find(({ metadata }) => holder.startsWith(metadata.name));
    if (pod === undefined) throw new Error(`no pod of the agent is the Lease's holder "${holder}"`);
    return pod;
  });
}

async function scaleAgent(replicas: number): Promise<void> {
  await kubectl(['-n', namespace, 'scale', 'deployment/towline', `--replicas=${replicas}`]);
  await eventually(async () => {
    const containers = (await agentPods()).flatMap((pod) => listAt(pod, 'status', 'containerStatuses'));
    expect(containers).toMatchObject(Array.from({ length: replicas }, () => ({ ready: true })));
  });
}

/** A copy of `deploy/`, and a kustomization that names the image. */
function agentRelease(image: string, securityContext?: JsonMap): Record<string, string> {
  const names = readdirSync(packagePath('deploy'), { recursive: true, encoding: 'utf8' });
  const files = names.filter((name) => name.endsWith('.yaml')).map((name) => `deploy/${name}`);
  const [newName, newTag] = image.split(':');
  const patch = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name: 'towline' } };
  const patches = securityContext && [
    { patch: JSON.stringify({ ...patch, spec: { template: { spec: { securityContext } } } }) },
  ];
  return {
    ...Object.fromEntries(files.map((file) => [file, readFileSync(packagePath(file), 'utf8')])),
    'kustomization.yaml': JSON.stringify({
      resources: ['deploy'],
      images: [{ name: 'towline', newName, newTag }],
      patches,
    }),
  };
}

test('an App deploys the agent itself: a bad image, an upgrade to any user, a rollback and a teardown', async ({
  tenant,
}) => {
  const [installed, holder] = [await leader(), await leaseHolder()];
  const self = await tenant.app(agentRelease(AGENT_IMAGE), { name: 'towline' });
  const { appliedRevision: first } = await self.ready();
  expect((await agentPods()).map(({ metadata }) => metadata.uid)).toEqual([installed.metadata.uid]);

  const config = { User: '1000:1000', Entrypoint: ['sh', '-c', 'echo no such module; exit 1'] };
  await self.push(agentRelease(await addImage('example.com/towline:bad', { config })));
  await self.until(({ components }) => expect(JSON.stringify(components)).toMatch(/exit code 1.*no such module/));
  const other = await tenant.deployed(chartOf([version('1')]));
  expect(await leaseHolder()).toBe(holder);
  expect((await leader()).metadata.deletionTimestamp).toBeUndefined();

  const next = 'example.com/towline:2';
  await ctr('images', 'tag', AGENT_IMAGE, next);
  await (await self.push(agentRelease(next, ASSIGNED))).ready();
  await eventually(async () => expect(await leader()).toMatchObject({ spec: { containers: [{ image: next }] } }));
  const { name } = (await leader()).metadata;
  expect(await kubectl(['-n', namespace, 'exec', name, '--', 'id', '-u'])).toBe(`${ASSIGNED.runAsUser}\n`);
  const labels = await kubectl(['get', 'namespace', namespace, '-o', 'jsonpath={.metadata.labels}']);
  expect(JSON.parse(labels)).toMatchObject({ 'pod-security.kubernetes.io/enforce': 'restricted' });
  await other.deploy(chartOf([version('2')]));
  expect((await writesOf(tenant)).filter((write) => write.endsWith('map'))).toEqual(['+map', '~map']);

  stdoutOf(['rollback'], await towlineIn(tenant, 'rollback', 'towline'));
  await heldAt(self, first);
  await eventually(async () => {
    expect((await agentPods()).map((pod) => valueAt(pod, 'spec', 'containers'))).toMatchObject([
      [{ image: AGENT_IMAGE }],
    ]);
  });

  await self.remove();
  await other.deploy(chartOf([version('3')]));
  expect(await liveVersion(tenant)).toBe('3');
}, 360_000);

test('a standby finishes the release of a leader that is killed, and runs no hook twice', async ({ tenant }) => {
  const journal = await startJournal();
  const hook = (name: string, event: string, weight: string): KubeObject =>
    helmHook(jobOf(name, journal.writer(name)), event, { 'helm.sh/hook-weight': weight });
  const hooks = [
    hook('dump', 'pre-upgrade', '1'),
    hook('migrate', 'pre-upgrade', '2'),
    hook('warm', 'post-upgrade', '1'),
  ];
  onTestFinished(() => scaleAgent(1));
  const [app] = await Promise.all([tenant.deployed(chartOf([version('1'), ...hooks])), scaleAgent(2)]);

  const finishMigration = journal.hold('migrate');
  await app.push(chartOf([version('2'), ...hooks]));
  await eventually(() => journal.entries.includes('migrate'));
  const [killed, holder] = [await leader(), await leaseHolder()];
  const [container] = listAt(killed, 'status', 'containerStatuses');
  await ctr(
    'tasks',
    'kill',
    '--signal',
    'SIGKILL',
    textAt(container, 'containerID')?.replace('containerd://', '') ?? '',
  );
  finishMigration();

  const { history = [] } = await app.ready();
  expect(await leaseHolder()).not.toBe(holder);
  expect(await admin.get(PODS, killed.metadata)).toMatchObject({
    status: { containerStatuses: [{ lastState: { terminated: { exitCode: 137 } } }] },
  });
  expect(journal.entries).toEqual(['dump', 'migrate', 'warm']);
  expect(await writesOf(tenant)).toEqual(['+map', '+dump', '+migrate', '~map', '+warm']);
  expect(history.map(({ number }) => number)).toEqual([2, 1]);
});
