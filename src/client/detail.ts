import { appKey, type App, type AppName } from '../api/app.ts';
import type { Instance } from '../api/definition.ts';
import type { Detail, EventLine, Relative, TreeNode } from '../api/view.ts';
import { dependenciesOf } from '../app/gates/dependencies.ts';
import { pastDeploysOf } from '../app/history.ts';
import { mapLimited } from '../host/concurrency.ts';
import { named } from '../kube/lists.ts';
import { APPS, EVENTS } from '../kube/resources.ts';
import { readTree } from './objects.ts';
import { PARALLEL_LISTS, type Reading } from './reading.ts';
import { alertsOf } from './view/alerts.ts';
import { mergedEvents } from './view/events.ts';
import { factsOf } from './view/facts.ts';
import { isAppObject, provenBacking, statusOf, summaryOf } from './view/summary.ts';
import { flatten } from './view/tree.ts';

/** What `towline status` prints and the page shows. */
export async function readDetail(reading: Reading, subject: App | Instance): Promise<Detail> {
  const { namespace, name } = subject.metadata;
  const address = isAppObject(subject) ? { namespace, name } : subject.status?.app;
  const app = isAppObject(subject) ? subject : await readBacking(reading, subject);
  const status = { ...statusOf(subject), ...app?.status };
  const [objects, dependsOn] = await Promise.all([
    readTree(reading, { address, app, status, namespace }),
    mapLimited(app ? dependenciesOf(app) : [], PARALLEL_LISTS, (other) => readRelative(reading, other)),
  ]);
  const subjects = app === undefined || app === subject ? [subject] : [subject, app];
  const events = await readEvents(reading, subjects, app?.spec.cluster ? [] : flatten(objects));
  const { drifted = [], kept = [] } = status;
  return {
    summary: summaryOf(subject, app),
    alerts: alertsOf(subject, app),
    facts: factsOf(subject, app),
    descriptor: app?.spec.descriptor,
    dependsOn,
    objects,
    drifted,
    kept,
    history: app ? pastDeploysOf(app) : [],
    events,
    gaps: reading.gaps,
  };
}

async function readBacking(reading: Reading, instance: Instance): Promise<App | undefined> {
  const address = instance.status?.app;
  const found = address ? await reading.list<App>(APPS, named(address), true) : [];
  if (address && found === undefined) {
    reading.note(`You may not read the App ${appKey(address)}, so its source, history and Events are left out.`);
  }
  return provenBacking(instance, found?.[0]);
}

async function readRelative(reading: Reading, address: AppName): Promise<Relative> {
  const found = await reading.list<App>(APPS, named(address), true);
  if (found?.[0] !== undefined) return relativeOf(found[0]);
  const description = found === undefined ? 'You may not read it' : 'It does not exist';
  return { apiVersion: APPS.apiVersion, kind: APPS.kind, ...address, description };
}

export function relativeOf(app: App): Relative {
  const { apiVersion, kind, namespace, name, state, description } = summaryOf(app);
  return { apiVersion, kind, namespace, name, state, description };
}

async function readEvents(
  reading: Reading,
  subjects: readonly (App | Instance)[],
  objects: readonly TreeNode[],
): Promise<EventLine[]> {
  const namespaces = new Set([...subjects.map(({ metadata }) => metadata), ...objects].map((one) => one.namespace));
  // The Events of cluster-scoped objects are kept in the namespace default.
  const places = [...new Set([...namespaces].map((namespace) => namespace ?? 'default'))];
  const lists = await mapLimited(places, PARALLEL_LISTS, (namespace) =>
    reading.list(EVENTS, { namespace }, !namespaces.has(namespace)),
  );
  const events = lists.flatMap((list) => list ?? []);
  return mergedEvents(events, subjects, objects);
}
