import { setTimeout as delay } from 'node:timers/promises';
import { APP_API_VERSION } from '../../src/api/app.ts';
import { toYaml } from '../../src/api/yaml.ts';
import type { AuditedRequest } from '../../test/support/audit-log.ts';
import { auditLogOf } from '../../test/support/cluster-handle.ts';
import { atMost, slowest, under, type Figure } from '../report.ts';
import { breakdownOf, isWrite, requestsUntilQuiet } from '../rig/requests.ts';
import type { Rig } from '../rig/rig.ts';
import { hasSucceeded, Tenant } from '../rig/tenant.ts';
import { secondsOf } from '../rig/timing.ts';
import { folderOf, foldersOf, namesOf } from '../workload.ts';

const PARENT = 'root';
/** For so long after a CRD is established, the API server delays each create of its kind by 2 s. */
const NEW_CRD_MS = 2000;
const NEW_FOLDERS = ['new-a', 'new-b', 'new-c'];

/** One App whose template makes the fleet, with a child for each folder. Then folders are added, one at a time. */
export async function parent(rig: Rig, floorSeconds: number | undefined): Promise<Figure[]> {
  const { agent, cluster, git, options } = rig;
  const names = namesOf(options.apps);
  const tenant = await Tenant.create(rig, 'fleet');
  await tenant.allowApps();
  const repository = await git.createRepository('fleet');
  const spec = tenant.specOf('{{ app.path }}', repository.url);
  const child = toYaml({ apiVersion: APP_API_VERSION, kind: 'App', metadata: { name: '{{ app.name }}' }, spec });
  await repository.commit({
    ...foldersOf(names.map((name) => `apps/${name}`)),
    [`${PARENT}/apps.yaml.njk`]: `{% for app in values.apps %}\n---\n${child}{% endfor %}\n`,
  });
  await Promise.all([agent.start(), delay(NEW_CRD_MS)]);

  const [start, before] = [Date.now(), agent.usage()];
  const seconds = await secondsOf(async () => {
    const valuesFrom = [{ folders: { match: ['apps/*'], targetPath: 'apps' } }];
    await tenant.createApp(PARENT, repository.url, { valuesFrom });
    await tenant.apps.until([...names, PARENT], hasSucceeded);
  });
  const cpu = agent.usage().cpuSeconds - before.cpuSeconds;
  const requests = await requestsUntilQuiet(auditLogOf(cluster), start);

  const times: number[] = [];
  const earlier = new Set<string | undefined>(names);
  const others: AuditedRequest[] = [];
  for (const name of NEW_FOLDERS) {
    const since = Date.now();
    const revision = await repository.commit(folderOf(`apps/${name}`));
    times.push(await secondsOf(() => Promise.all([agent.notify(repository.url), tenant.reach([name], revision)])));
    await tenant.reach([...names, PARENT], revision);
    const writes = (await requestsUntilQuiet(auditLogOf(cluster), since)).filter(isWrite);
    // A child's objects have its name. Each child notes the commit in its status.
    others.push(...writes.filter(({ objectRef: to }) => earlier.has(to?.name) && to?.subresource !== 'status'));
    earlier.add(name);
  }
  const ratios = floorSeconds === undefined ? [] : [seconds / floorSeconds];
  return [
    { name: 'until all have succeeded', value: seconds, unit: 's' },
    ...ratios.map((value) => atMost(3, { name: 'against the floor', value, unit: 'times' })),
    { name: 'CPU', value: cpu, unit: 's' },
    { name: 'API requests for each App', value: requests.length / options.apps, detail: breakdownOf(requests) },
    under(2, slowest('a new folder has succeeded', times)),
    atMost(0, {
      name: "writes to other children's specs and objects",
      value: others.length,
      detail: breakdownOf(others),
    }),
  ];
}
