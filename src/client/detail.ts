import { appKey, type App, type AppName } from '../api/app.ts';
import type { Instance } from '../api/definition.ts';
import type { Detail, EventLine, RelatedApp, TreeNode } from '../api/view.ts';
import { dependenciesOf } from '../app/gates/dependencies.ts';
import { pastDeploysOf } from '../app/history.ts';
import { MASK } from '../apply/redact.ts';
import { mapLimited } from '../host/concurrency.ts';
import { named } from '../kube/lists.ts';
import { APPS, EVENTS } from '../kube/resources.ts';
import { isApp } from './kinds.ts';
import { readTree, type TreeOwner } from './objects.ts';
import { PARALLEL_LISTS, type ClusterReader } from './reader.ts';
import { readRedactor } from './secrets.ts';
import { alertsOf } from './view/alerts.ts';
import { withCulprits } from './view/culprits.ts';
import { mergedEvents } from './view/events.ts';
import { factsOf } from './view/facts.ts';
import { maskedMessages } from './view/masking.ts';
import { statusOf, summaryOf, verifiedAppOf, wholeDescription } from './view/summary.ts';
import { flatten } from './view/tree.ts';

/** Reads the full status of an App or instance, for `towline status` and the web page. */
export async function readDetail(
  reader: ClusterReader,
  target: App | Instance,
  maxChildApps?: number,
): Promise<Detail> {
  const owner = await readTreeOwner(reader, target);
  const { app, status } = owner;
  const [{ tree, listed }, dependsOn] = await Promise.all([
    readTree(reader, { ...owner, maxChildApps }),
    mapLimited(app ? dependenciesOf(app) : [], PARALLEL_LISTS, (other) => readDependency(reader, other)),
  ]);
  const isTreeWhole = reader.gaps.length === 0;
  const targets = app === undefined || app === target ? [target] : [target, app];
  const nodes = app?.spec.cluster ? [] : flatten(tree);
  const [lines, redact] = await Promise.all([
    readEvents(reader, targets, nodes),
    readRedactor(reader, app, nodes, listed),
  ]);
  const { objects, events, isIncomplete } = maskedMessages({ objects: tree, events: lines }, listed, targets, redact);
  const summary = summaryOf(target, app);
  if (isIncomplete)
    reader.addGap(`A message is ${MASK} if it may quote a Secret that cannot be read with your rights.`);
  return {
    summary: { ...summary, description: wholeDescription(summary.description, statusOf(target)) },
    alerts: withCulprits(alertsOf(target, app), app, objects),
    facts: factsOf(target, app),
    descriptor: app?.spec.descriptor,
    dependsOn,
    generated: status.generated ?? [],
    verified: status.verified,
    verification: status.verification,
    promotion: status.promotion,
    pending: status.pending,
    objects,
    drifted: status.drifted ?? [],
    deferred: status.deferred ?? [],
    kept: status.kept ?? [],
    history: app ? pastDeploysOf(app) : [],
    events,
    gaps: reader.gaps,
    // The Events are those of the objects that were found.
    unread: { objects: !isTreeWhole, events: !isTreeWhole || reader.hasGap(EVENTS) },
  };
}

export async function readTreeOwner(reader: ClusterReader, target: App | Instance): Promise<TreeOwner> {
  const { namespace, name } = target.metadata;
  const address = isApp(target) ? { namespace, name } : target.status?.app;
  const app = isApp(target) ? target : await readAppOf(reader, target);
  return { address, app, status: { ...statusOf(target), ...app?.status }, namespace };
}

async function readAppOf(reader: ClusterReader, instance: Instance): Promise<App | undefined> {
  const address = instance.status?.app;
  const found = address ? await reader.list<App>(APPS, named(address), true) : [];
  if (address && found === undefined) {
    reader.addGap(`You may not read the App ${appKey(address)}, so its source, history and Events are left out.`);
  }
  return verifiedAppOf(instance, found?.[0]);
}

async function readDependency(reader: ClusterReader, address: AppName): Promise<RelatedApp> {
  const found = await reader.list<App>(APPS, named(address), true);
  if (found?.[0] !== undefined) return relatedAppOf(found[0]);
  const description = found === undefined ? 'You may not read it' : 'It does not exist';
  return { apiVersion: APPS.apiVersion, kind: APPS.kind, ...address, description };
}

function relatedAppOf(app: App): RelatedApp {
  const { apiVersion, kind, namespace, name, state, description } = summaryOf(app);
  return { apiVersion, kind, namespace, name, state, description };
}

async function readEvents(
  reader: ClusterReader,
  targets: readonly (App | Instance)[],
  objects: readonly TreeNode[],
): Promise<EventLine[]> {
  const namespaces = new Set([...targets.map(({ metadata }) => metadata), ...objects].map((one) => one.namespace));
  // The Events of cluster-scoped objects are kept in the namespace default.
  const eventNamespaces = [...new Set([...namespaces].map((namespace) => namespace ?? 'default'))];
  const lists = await mapLimited(eventNamespaces, PARALLEL_LISTS, (namespace) =>
    reader.list(EVENTS, { namespace }, !namespaces.has(namespace)),
  );
  const events = lists.flatMap((list) => list ?? []);
  return mergedEvents(events, targets, objects);
}
