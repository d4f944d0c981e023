import { randomBytes } from 'node:crypto';
import { toYaml } from '../../src/api/yaml.ts';
import { SECRETS } from '../../src/kube/resources.ts';
import { auditLogOf } from '../../test/support/cluster-handle.ts';
import { atMost, rounded, under, type Figure } from '../report.ts';
import { Fleet } from '../rig/fleet.ts';
import { breakdownOf, requestsUntilQuiet } from '../rig/requests.ts';
import type { Rig } from '../rig/rig.ts';
import { hasSucceeded, Tenant } from '../rig/tenant.ts';
import { inParallel, secondsOf } from '../rig/timing.ts';
import { sum } from '../rig/usage.ts';
import { folderOf, foldersOf, namesOf, WORKLOAD_KINDS } from '../workload.ts';

const MIB = 1024 * 1024;
const FILES_IN_A_MIB = 16;
/** Ten times the work may take about ten times the time. */
const MAX_RATIO = 12;
/** A shorter backlog drains before one App can be fetched and deployed. */
const MIN_BACKLOG = 100;
/** The Apps that are being applied at the time may finish first, and few others. */
const MAX_AHEAD = 50;

async function publish(rig: Rig, name: string, files: Record<string, string | Buffer>): Promise<string> {
  const repository = await rig.git.createRepository(name);
  await repository.commit(files);
  return repository.url;
}

/** Deploys one App first, so that discovery, watches and compilation do not distort a ratio. */
async function warmUp(rig: Rig): Promise<void> {
  await rig.agent.start();
  await (await Tenant.create(rig, 'warm-up')).install('web', await publish(rig, 'warm-up', folderOf('web')));
}

function ratioOf(small: number, large: number): Figure {
  const detail = `a tenth took ${rounded(small)} s`;
  return atMost(MAX_RATIO, { name: 'against a tenth of the size', value: large / small, unit: 'times', detail });
}

export async function fairness(rig: Rig): Promise<Figure[]> {
  const fleet = await Fleet.prepare(rig);
  const neighbour = await Tenant.create(rig, 'neighbour');
  const url = await publish(rig, 'neighbour', folderOf('web'));
  const waiting = (): number =>
    fleet.names.length - [...fleet.tenant.apps.objects.values()].filter(hasSucceeded).length;
  await fleet.startAgent();
  await fleet.createApps();
  const backlog = waiting();
  const seconds = await secondsOf(() => neighbour.install('web', url));
  const ahead = {
    name: 'Apps that finished first',
    value: backlog - waiting(),
    detail: `of ${backlog} that were waiting`,
  };
  return [
    { name: "until another tenant's App has succeeded", value: seconds, unit: 's' },
    backlog < MIN_BACKLOG ? ahead : under(MAX_AHEAD, ahead),
  ];
}

export async function largeApp(rig: Rig): Promise<Figure[]> {
  await warmUp(rig);
  const deploy = async (name: string, objects: number): Promise<{ seconds: number; ready: number }> => {
    const folders = namesOf(Math.ceil(objects / WORKLOAD_KINDS.length)).map((folder) => `${name}/${folder}`);
    const url = await publish(rig, name, foldersOf(folders));
    const tenant = await Tenant.create(rig, name);
    const seconds = await secondsOf(() => tenant.install(name, url));
    return { seconds, ready: parseInt(tenant.apps.objects.get(name)?.status?.componentsReady ?? '', 10) };
  };
  const small = await deploy('small', rig.options.objects / 10);
  const large = await deploy('large', rig.options.objects);
  return [
    { name: 'healthy objects', value: large.ready },
    { name: 'until it has succeeded', value: large.seconds, unit: 's' },
    ratioOf(small.seconds, large.seconds),
  ];
}

export async function largeRepo(rig: Rig): Promise<Figure[]> {
  await warmUp(rig);
  const sentMib = (): number => sum(rig.git.requests.map(({ bytesSent }) => bytesSent)) / MIB;
  const deploy = async (name: string, mib: number): Promise<Record<'seconds' | 'sent' | 'pushed', number>> => {
    // Random bytes, so that the pack is as large as the files.
    const padding = namesOf(Math.ceil(mib * FILES_IN_A_MIB)).map((file): [string, Buffer] => {
      return [`assets/${file}.bin`, randomBytes(MIB / FILES_IN_A_MIB)];
    });
    const repository = await rig.git.createRepository(name);
    await repository.commit({ ...Object.fromEntries(padding), ...folderOf('web') });
    const tenant = await Tenant.create(rig, name);
    const before = sentMib();
    const seconds = await secondsOf(() => tenant.install('web', repository.url));
    const sent = sentMib() - before;
    const revision = await repository.commit(folderOf('web', { version: 'v1' }));
    const pushed = await secondsOf(() =>
      Promise.all([rig.agent.notify(repository.url), tenant.reach(['web'], revision)]),
    );
    return { seconds, sent, pushed };
  };
  const small = await deploy('small', rig.options.repoMib / 10);
  const large = await deploy('large', rig.options.repoMib);
  return [
    { name: 'until it has succeeded', value: large.seconds, unit: 's' },
    ratioOf(small.seconds, large.seconds),
    { name: 'downloaded', value: large.sent, unit: 'MiB' },
    under(1, { name: 'a push has succeeded', value: large.pushed, unit: 's' }),
  ];
}

/** An App that reads one Secret and deploys another, in the namespace of the unrelated ones, with a new agent. */
export async function secrets(rig: Rig): Promise<Figure[]> {
  const { agent, cluster, options } = rig;
  const tenant = await Tenant.create(rig, 'crowded');
  await tenant.create(SECRETS, 'values', { stringData: { 'values.yaml': 'version: v1\n' } });
  const deploy = async (name: string): Promise<{ seconds: number; mib: number; requests: string }> => {
    const secret = toYaml({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData: { key: 'value' } });
    const url = await publish(rig, name, { ...folderOf(name, { templates: true }), [`${name}/secret.yaml`]: secret });
    const since = Date.now();
    const seconds = await secondsOf(async () => {
      await agent.start();
      await tenant.install(name, url, { valuesFrom: [{ secretRef: { name: 'values' } }] });
    });
    const requests = await requestsUntilQuiet(auditLogOf(cluster), since);
    const mib = agent.usage().peakMib;
    await agent.stop();
    return {
      seconds,
      mib,
      requests: breakdownOf(requests.filter(({ objectRef }) => objectRef?.resource === 'secrets')),
    };
  };
  const alone = await deploy('alone');
  await inParallel(namesOf(options.secrets), (name) =>
    tenant.create(SECRETS, name, { data: { key: randomBytes(1024).toString('base64') } }),
  );
  const crowded = await deploy('crowded');
  const detail = `${rounded(alone.seconds)} s without them`;
  return [
    { name: 'from the start until an App has succeeded', value: crowded.seconds, unit: 's', detail },
    { name: 'memory that they add', value: crowded.mib - alone.mib, unit: 'MiB', detail: crowded.requests },
  ];
}
