// An informer keeps an object until it changes. So what is made from an object is kept with it, and made once.
import { appKey, type App } from '../../api/app.ts';
import type { Instance } from '../../api/definition.ts';
import { provenOwnerOf } from '../../api/marks.ts';
import { idOf, kindKey } from '../../api/object.ts';
import { readableRecordOf } from '../../api/record.ts';
import { phaseConditionOf } from '../../api/status.ts';
import { shortVersion } from '../../api/wording.ts';
import { shownStatusOf, summaryOf, verifiedAppOf } from '../../client/view/summary.ts';
import { nameKey } from '../../client/view/tree.ts';
import type { FleetRow, StageLink } from './protocol.ts';

interface CachedRow {
  app: App | undefined;
  /** Without a parent. */
  row: FleetRow;
  /** The same with the parent that the object names, and the scope that this parent's inventory must have. */
  asChild?: { row: FleetRow; parent: string; scope: string };
}

const cachedRows = new WeakMap<App | Instance, CachedRow>();
const inventories = new WeakMap<App, ReadonlySet<string> | undefined>();

/** The rows by their keys. An instance is listed instead of its App. A row that has not changed is the same object. */
export function fleetRows(apps: readonly App[], instances: readonly Instance[]): Map<string, FleetRow> {
  const byKey = new Map<string, App>();
  for (const app of apps) byKey.set(cachedRowOf(app, app).row.key, app);
  const rows = new Map<string, FleetRow>();
  const add = ({ row, asChild }: CachedRow): void => {
    const isChild = asChild !== undefined && mayHaveDeployed(byKey.get(asChild.parent), asChild.scope);
    rows.set(row.key, isChild ? asChild.row : row);
  };
  for (const app of apps) add(cachedRowOf(app, app));
  for (const instance of instances) {
    const address = instance.status?.app;
    add(cachedRowOf(instance, verifiedAppOf(instance, address && byKey.get(appKey(address)))));
  }
  for (const row of rows.values()) if (row.from && row.state === 'Ready') rows.set(row.key, withWait(row, rows));
  return rows;
}

/** The agent tells an App nothing of a soak in another namespace. The user may be able to read both Apps. */
function withWait(row: FleetRow, rows: ReadonlyMap<string, FleetRow>): FleetRow {
  for (const { key, namespace } of row.from ?? []) {
    const awaited = namespace === row.namespace ? undefined : rows.get(key)?.verification;
    if (awaited === undefined || shortVersion(awaited) === shortVersion({ ...row, revision: row.revision ?? '' }))
      continue;
    const description = `Waiting for the App ${key} to verify ${shortVersion(awaited)}: ${awaited.message}`;
    return { ...row, state: 'Waiting', waiting: true, marks: [...row.marks, 'AwaitingPromotion'], description };
  }
  return row;
}

/** Anyone can write a parent's mark. As for the agent, it counts only where that parent has deployed such objects. */
function mayHaveDeployed(parent: App | undefined, scope: string): boolean {
  if (parent === undefined) return true;
  if (!inventories.has(parent)) {
    const scopes = readableRecordOf(parent)?.scopes;
    inventories.set(parent, scopes && new Set(scopes));
  }
  return inventories.get(parent)?.has(scope) ?? true;
}

function cachedRowOf(object: App | Instance, app: App | undefined): CachedRow {
  const known = cachedRows.get(object);
  if (known !== undefined && known.app === app) return known;
  const row = rowOf(object, app);
  const [parent, id] = [provenOwnerOf(object), idOf(object)];
  // A root App that manages itself is nobody's child.
  const isChild = parent !== undefined && parent !== row.key;
  const asChild = isChild ? { row: { ...row, parent }, parent, scope: `${kindKey(id)}/${id.namespace}` } : undefined;
  cachedRows.set(object, { app, row, asChild });
  return { app, row, asChild };
}

function rowOf(object: App | Instance, app: App | undefined): FleetRow {
  const summary = summaryOf(object, app);
  const status = shownStatusOf(object, app);
  const { verified, verification } = status;
  // A notification names the reason, which the description does not.
  const reason = summary.state === 'Ready' ? undefined : phaseConditionOf(status)?.reason;
  return {
    ...summary,
    state: summary.state === 'Ready' && summary.waiting ? 'Waiting' : summary.state,
    keywords: reason ? [...summary.keywords, reason] : summary.keywords,
    key: app ? appKey(app.metadata) : nameKey(summary),
    from: app && linksOf(app),
    verified: verified && { revision: verified.revision, images: verified.images },
    verification,
  };
}

function linksOf({ metadata, spec, status }: App): StageLink[] | undefined {
  return spec.promotion?.from?.map(({ name, cluster: remote, namespace = remote?.namespace ?? metadata.namespace }) => {
    const cluster = remote?.kubeconfigSecretRef.name;
    const { verified, verification, problem } =
      status?.promotion?.from?.find(
        (one) => one.name === name && one.namespace === namespace && one.cluster === cluster,
      ) ?? {};
    // Secrets of one name in two namespaces may lead to different clusters.
    const key = appKey({ namespace, name }) + (cluster ? `@${metadata.namespace}/${cluster}` : '');
    return { key, name, namespace, cluster, verified, verification, problem };
  });
}
