import { isDeepStrictEqual } from 'node:util';
import { APP_KIND, appKey, type App } from '../../api/app.ts';
import { ANNOTATION, annotationOf, provenOwnerOf } from '../../api/marks.ts';
import { idOf, kindKey, objectKey } from '../../api/object.ts';
import { LOCAL_TARGET, readableRecordOf } from '../../api/record.ts';
import { dataOf, referencesIn } from '../../api/references.ts';
import { splitTags, tagOf } from '../../api/removals.ts';
import { runsToCompletion } from '../../apply/hooks/marks.ts';
import { standsFor } from '../../apply/object/replace-digest.ts';
import { tierOf } from '../../apply/plan/order.ts';
import type { PlannedObject } from '../../apply/plan/plan.ts';
import type { Release } from '../../apply/release.ts';
import { scopeKey } from '../../apply/scopes.ts';
import type { Family, Member, Rendering, Unknown } from './moves.ts';
import type { Peeked } from './peek.ts';

const UNRENDERABLE: Unknown = { unknown: 'cannot be fetched or rendered' };
const TERMINATING: Unknown = { unknown: 'is being deleted, and has yet to be created again' };
const UNFINISHED: Unknown = { unknown: 'is still being fetched or rendered', isPassing: true };

const renderings = new WeakMap<Release, Rendering>();

/**
 * The Apps that bear the parent's mark. Anyone can write that mark, so it counts only in a namespace where the parent
 * has deployed Apps. A parent in another cluster, or out of a confined agent's sight, cannot be asked.
 */
export function childrenOf(parentKey: string, parent: App | undefined, apps: Iterable<App>): App[] {
  const scopes = parent && readableRecordOf(parent)?.scopes;
  return [...apps].filter((app) => provenOwnerOf(app) === parentKey && (scopes?.includes(scopeKey(idOf(app))) ?? true));
}

/** `peeked` lacks the Apps whose render has not ended. `existing` has the keys of all Apps, whoever owns them. */
export function familyOf(
  parent: App | undefined,
  children: readonly App[],
  peeked: ReadonlyMap<App, Peeked>,
  existing: ReadonlySet<string>,
): Family {
  const { newest, current } = (parent && peeked.get(parent)) ?? {};
  const record = parent && readableRecordOf(parent);
  const isHeld = parent && record?.hold !== undefined;
  const [closed, spared] = [splitTags(record?.removals?.closed), splitTags(record?.removals?.unapproved)];
  const wanted = isHeld ? current : (newest?.release ?? current);
  const wantedKeys = wanted && new Set(appsIn(wanted).map(({ id }) => appKey(id)));
  const memberOf = (app: App): Member => {
    const key = appKey(app.metadata);
    const isTerminating = app.metadata.deletionTimestamp !== undefined;
    const release = peeked.get(app)?.newest?.release;
    const { unpinned } = peeked.get(app) ?? {};
    const isDropped = wantedKeys ? !wantedKeys.has(key) : isTerminating;
    return {
      key,
      isTerminating,
      isDropped,
      isSpared: isDropped && spared.has(tagOf(objectKey(idOf(app)))),
      stage: promotionStateOf(app),
      deployed: isDropped ? deployedBy(peeked.get(app)?.current) : undefined,
      target: peeked.get(app)?.target ?? readableRecordOf(app)?.target ?? (app.spec.cluster ? undefined : LOCAL_TARGET),
      rendering: release ? renderingOf(release) : isTerminating ? TERMINATING : whyUnknown(peeked.get(app)),
      unpinned: unpinned && (unpinned.newest ? renderingOf(unpinned.newest.release) : UNRENDERABLE),
    };
  };
  return {
    parent: parent && !children.includes(parent) ? asParent(memberOf(parent), isHeld ? current : undefined) : undefined,
    children: children.map(memberOf),
    isHeld,
    isClosed: (key) => closed.size > 0 && closed.has(tagOf(key)),
    unsettled: parent && whyUnsettled(parent, children, peeked, existing),
    unpromoted: parent && whyUnpromoted(parent, peeked.get(parent), existing),
  };
}

function promotionStateOf(app: App): Member['stage'] {
  if (!app.spec.promotion?.from?.length) return undefined;
  return readableRecordOf(app)?.deploys?.length ? 'deployed' : 'new';
}

function whyUnpromoted(
  parent: App,
  { newest, unpinned }: Peeked = {},
  existing: ReadonlySet<string>,
): string | undefined {
  const isNew = ({ key, id }: PlannedObject): boolean =>
    !existing.has(appKey(id)) && !newest?.release.plan.objects.has(key);
  const due = unpinned?.newest && appsIn(unpinned.newest.release).find(isNew);
  return (
    due &&
    `it may have moved to the App ${appKey(due.id)}, which the App ${appKey(parent.metadata)} creates once it is promoted`
  );
}

/** A parent that is rolled back wants the objects of that release too. */
function asParent(member: Member, rolledBackTo: Release | undefined): Member {
  const { rendering } = member;
  if (rolledBackTo === undefined) return { ...member, isDropped: false };
  const deployed = renderingOf(rolledBackTo);
  const deploys = new Set([...deployed.deploys, ...('unknown' in rendering ? [] : rendering.deploys)]);
  return { ...member, isDropped: false, rendering: { ...deployed, deploys } };
}

function whyUnsettled(
  parent: App,
  children: readonly App[],
  peeked: ReadonlyMap<App, Peeked>,
  existing: ReadonlySet<string>,
): string | undefined {
  const key = appKey(parent.metadata);
  const { newest } = peeked.get(parent) ?? {};
  if (newest === undefined)
    return `it may have moved to a new child of the App ${key}, which ${whyUnknown(peeked.get(parent)).unknown}`;
  const { deploys: [deploy] = [], hold } = readableRecordOf(parent) ?? {};
  const isDeployed = deploy?.release === newest.id && deploy.phase === 'Deployed' && hold === undefined;
  // A confined agent may not see the Apps in other namespaces.
  const visible = new Set([parent, ...children].map(({ metadata }) => metadata.namespace));
  const applied = new Map(children.map((app) => [appKey(app.metadata), annotationOf(app, ANNOTATION.digest)]));
  const due = appsIn(newest.release).find(({ id, digest }) =>
    isDeployed
      ? visible.has(id.namespace) && !existing.has(appKey(id))
      : !standsFor(newest.release, applied.get(appKey(id)), digest, false),
  );
  const name =
    due?.id ?? children.find((app) => !isDeployed && hasOlderInputs(app, peeked.get(app), newest.release))?.metadata;
  return name && `it may have moved to the App ${appKey(name)}, which the App ${key} has yet to create or change`;
}

/** Whether the parent's release has other data for a Secret or ConfigMap that the child was rendered with. */
function hasOlderInputs(
  { metadata: { namespace }, spec }: App,
  peeked: Peeked | undefined,
  { plan }: Release,
): boolean {
  return referencesIn(spec).some(({ kind, name }) => {
    const planned = plan.objects.get(objectKey({ group: '', kind, namespace, name }));
    const loaded = peeked?.loaded?.find(kind, name);
    if (planned === undefined || planned.external || planned.ignored.length > 0 || loaded === undefined) return false;
    return !isDeepStrictEqual(dataOf(planned.manifest).data, loaded.data);
  });
}

function whyUnknown(peeked: Peeked | undefined): Unknown {
  return peeked === undefined ? UNFINISHED : UNRENDERABLE;
}

function appsIn({ plan }: Release): PlannedObject[] {
  return [...plan.objects.values()].filter(({ id, external }) => kindKey(id) === APP_KIND && !external);
}

function deployedBy(release: Release | undefined): Member['deployed'] {
  const objects = [...(release?.plan.objects.values() ?? [])].filter(({ external }) => !external);
  const essential = objects.filter(({ manifest }) => ['workload', 'custom'].includes(tierOf(manifest)));
  return { all: objects.map(({ key }) => key), essential: essential.map(({ key }) => key) };
}

function renderingOf(release: Release): Rendering {
  const keysOf = (objects: readonly PlannedObject[]): string[] => objects.map(({ key }) => key);
  const [objects, others] = [[...release.plan.objects.values()], [...release.plan.notDeployed.values()]];
  const rendering = renderings.get(release) ?? {
    deploys: new Set(keysOf(objects.filter(({ external }) => !external))),
    needs: new Set([
      ...release.lookedUp,
      ...keysOf(objects.filter(({ external }) => external)),
      ...keysOf(others.filter(({ manifest }) => !runsToCompletion(manifest))),
    ]),
    runs: new Set(keysOf(others)),
  };
  renderings.set(release, rendering);
  return rendering;
}
