import { setTimeout as delay } from 'node:timers/promises';
import { annotationOf } from '../../src/api/marks.ts';
import { APPS } from '../../src/kube/resources.ts';
import type { AuditedRequest } from '../../test/support/audit-log.ts';
import { auditLogOf } from '../../test/support/cluster-handle.ts';
import { atMost, median, rounded, slowest, under, type Figure } from '../report.ts';
import { SITES } from '../rig/definition.ts';
import type { Fleet } from '../rig/fleet.ts';
import { breakdownOf, isLease, isWrite, requestsSince, requestsUntilQuiet } from '../rig/requests.ts';
import { hasSucceeded } from '../rig/tenant.ts';
import { inParallel, secondsOf, spread } from '../rig/timing.ts';
import { DEPLOYMENTS, WORKLOAD_KINDS } from '../workload.ts';

const SAMPLES = 3;

export async function install(fleet: Fleet, floorSeconds: number | undefined): Promise<Figure[]> {
  const { agent, cluster, git, options } = fleet.rig;
  const [since, before] = [Date.now(), agent.usage()];
  const seconds = await secondsOf(async () => {
    await fleet.createApps();
    await fleet.tenant.apps.until(fleet.names, hasSucceeded);
  });
  const cpu = agent.usage().cpuSeconds - before.cpuSeconds;
  const all = await requestsUntilQuiet(auditLogOf(cluster), since);
  const requests = all.filter((request) => !isInstanceStatus(request));
  const ownWrites = { name: 'and status writes of its instance', value: (all.length - requests.length) / options.apps };
  const ratios = floorSeconds === undefined ? [] : [seconds / floorSeconds];
  return [
    { name: 'until all have succeeded', value: seconds, unit: 's' },
    ...ratios.map((value) => atMost(options.templates ? 4 : 3, { name: 'against the floor', value, unit: 'times' })),
    { name: 'CPU', value: cpu, unit: 's' },
    atMost(15, {
      name: 'API requests for each App',
      value: requests.length / options.apps,
      detail: breakdownOf(requests),
    }),
    ...(options.instances ? [ownWrites] : []),
    { name: 'git downloads', value: git.requests.filter(({ download }) => download).length },
  ];
}

export function idle({ rig, sources }: Fleet): Promise<Figure[]> {
  const { agent, cluster, git, options, signal } = rig;
  return agent.withoutProbes(async () => {
    const [since, before, gitBefore] = [Date.now(), agent.usage(), git.requests.length];
    await delay(options.idleSeconds * 1000, undefined, { signal });
    const cpu = agent.usage().cpuSeconds - before.cpuSeconds;
    const gitRequests = git.requests.slice(gitBefore);
    const requests = await requestsSince(auditLogOf(cluster), since);
    // The lease and the watches, one for each kind, are all that an idle agent needs, however many Apps it has.
    const others = requests.filter((request) => !isLease(request) && request.verb !== 'watch');
    // A poll is a GET, a POST or one of each, depending on the protocol.
    const polls = Math.max(
      ...['GET', 'POST'].map((verb) => gitRequests.filter(({ method }) => method === verb).length),
    );
    // The measured time may include part of a period at each end.
    const periods = Math.floor(options.idleSeconds / options.syncSeconds) + 1;
    return [
      { name: 'API requests', value: requests.length, detail: breakdownOf(requests) },
      atMost(0, { name: 'neither lease nor watch', value: others.length }),
      atMost(0, { name: 'writes but the lease', value: others.filter(isWrite).length }),
      { name: 'git requests', value: gitRequests.length },
      atMost(periods, { name: 'polls for each repository', value: polls / sources.length }),
      under(1, { name: 'CPU for each minute', value: (cpu * 60) / options.idleSeconds, unit: 's' }),
    ];
  });
}

export async function drift({ rig, tenant, names }: Fleet): Promise<Figure[]> {
  const deployments = tenant.informer(DEPLOYMENTS);
  await deployments.until(names, () => true);
  const times: number[] = [];
  for (const name of spread(names, SAMPLES)) {
    const uid = deployments.objects.get(name)?.metadata.uid;
    const deleteAndWait = async (): Promise<void> => {
      await rig.cluster.client.delete(DEPLOYMENTS, { namespace: tenant.namespace, name });
      await deployments.until([name], ({ metadata }) => metadata.uid !== uid);
    };
    times.push(await secondsOf(deleteAndWait));
  }
  await requestsUntilQuiet(auditLogOf(rig.cluster), Date.now());
  return [under(1, slowest('a deleted object is back', times))];
}

export async function push(fleet: Fleet): Promise<Figure[]> {
  const { rig, tenant, names } = fleet;
  const deployments = tenant.informer(DEPLOYMENTS);
  await deployments.until(names, () => true);
  const isEdit = rig.options.instances;
  const applied: number[] = [];
  const noted: number[] = [];
  const overtaking = new Set<string>();
  for (const name of spread(names, SAMPLES)) {
    const since = Date.now();
    const change = await fleet.change(name);
    const start = performance.now();
    const notify = (): Promise<void> => rig.agent.notify(change.repository.url);
    if (!isEdit) await notify();
    await deployments.until([name], (deployment) => annotationOf(deployment, 'version') === change.version);
    applied.push((performance.now() - start) / 1000);
    if (isEdit) await notify();
    await tenant.reach(change.names, change.revision);
    noted.push((performance.now() - start) / 1000);
    const writes = (await requestsUntilQuiet(auditLogOf(rig.cluster), since)).filter(isWrite);
    for (const { objectRef } of writes) {
      if (objectRef?.resource === DEPLOYMENTS.plural && objectRef.name === name) break;
      // The name of an instance's App begins with the instance's.
      const isOther = objectRef?.resource === APPS.plural && !objectRef.name?.startsWith(name);
      if (isOther) overtaking.add(`${name} ${objectRef.name}`);
    }
  }
  return [
    under(1, slowest(`applied after the ${isEdit ? 'edit' : 'webhook'}`, applied)),
    atMost(0, { name: 'other Apps that went first', value: overtaking.size, detail: `in ${applied.length} pushes` }),
    slowest('noted by all', noted),
  ];
}

export async function restart({ rig, tenant, sources }: Fleet): Promise<Figure[]> {
  const { agent, cluster, options } = rig;
  await agent.stop();
  const since = Date.now();
  await agent.start();
  await requestsUntilQuiet(auditLogOf(cluster), since);
  // A commit outside the Apps' folders shows when the restarted agent has reconciled every App.
  const revisions = new Map<string, string>();
  await inParallel(sources, async ({ repository, names }) => {
    const revision = await repository.commit({ NOTES: 'restarted\n' });
    for (const name of names) revisions.set(name, revision);
    await agent.notify(repository.url);
  });
  await tenant.apps.until(
    [...revisions.keys()],
    (app) => app.status?.appliedRevision === revisions.get(app.metadata.name),
  );
  const requests = await requestsUntilQuiet(auditLogOf(cluster), since);
  const writes = requests.filter((request) => isWrite(request) && isDeployed(request));
  return [
    atMost(0, { name: 'writes to deployed objects', value: writes.length, detail: breakdownOf(writes) }),
    { name: 'API requests for each App', value: requests.length / options.apps, detail: breakdownOf(requests) },
  ];
}

export async function commits(fleet: Fleet): Promise<Figure[]> {
  const { agent, options } = fleet.rig;
  const resident: number[] = [];
  const seconds = await secondsOf(async () => {
    while (resident.length < options.commits) {
      for (const name of spread(fleet.names, options.commits).slice(0, options.commits - resident.length)) {
        const { repository, revision } = await fleet.change(name);
        await agent.notify(repository.url);
        await fleet.tenant.reach([name], revision);
        resident.push(agent.usage().residentMib);
      }
    }
  });
  const quarters = [0, 1, 2, 3].map((quarter) =>
    median(
      resident.slice(Math.floor((quarter * resident.length) / 4), Math.ceil(((quarter + 1) * resident.length) / 4)),
    ),
  );
  // The first quarter is ignored, because the heap is still growing to its working size.
  const [, early = NaN, , late = NaN] = quarters;
  const detail = `from the second quarter to the last; medians ${quarters.map(rounded).join(', ')} MiB`;
  return [
    { name: 'commits applied', value: resident.length, detail: `in ${rounded(seconds)} s` },
    atMost(10, { name: 'memory growth', value: (late / early - 1) * 100, unit: '%', detail }),
  ];
}

function isInstanceStatus({ objectRef }: AuditedRequest): boolean {
  return objectRef?.resource === SITES.plural && objectRef.subresource === 'status';
}

function isDeployed({ objectRef }: AuditedRequest): boolean {
  return WORKLOAD_KINDS.some(({ plural }) => plural === objectRef?.resource);
}
