// Carries out `pruneLimit`: gathers the facts for limit.ts, and keeps its verdict in the App's record.
import type { KubeObject } from '../../api/object.ts';
import { tagOf, type RemovalsRecord } from '../../api/removals.ts';
import { requestOf } from '../../api/requests.ts';
import type { Pending } from '../../api/status.ts';
import type { ApplyContext } from '../context.ts';
import type { ApplyRequest } from '../object/task.ts';
import type { Release } from '../release.ts';
import { countChildren, isChildKind } from './children.ts';
import type { Fate } from './fate.ts';
import type { Owned } from './find.ts';
import { waitOf, unexcused, withWait, withNews, type News, type Removals } from './limit.ts';

export type UnapprovedPrune = Pick<Pending, 'id' | 'summary' | 'changes'>;

/** The leftovers of a prune, by what the limit makes of them. */
export interface Limited {
  due: Owned[];
  /** They wait for approval. */
  unapproved: Owned[];
  /** It is not known yet whether they need an approval. */
  undecided: Fate[];
}

/** Notes an approval, and what a new release has brought back or may remove. It is saved before anything is deleted. */
export async function noteApprovals(context: ApplyContext, { release, deploy }: ApplyRequest): Promise<void> {
  const { app, store } = context;
  const { removals = {} } = store.record;
  const approval = requestOf(app, 'approve');
  const isNew = !release.progress.visited && deploy.phase !== 'Deployed' && deploy.kind !== 'rollback';
  const isApproved = app.spec.approval === 'manual' && approval === deploy.release;
  const departures = isNew ? departuresOf(release, isApproved) : {};
  if (!(removals.unapproved ?? removals.approved ?? removals.closed ?? departures.approved ?? departures.closed))
    return;
  save(context, withNews(removals, { ...departures, approval, rendered: renderedTagsOf(release) }));
  await store.flush();
}

export async function applyLimit(
  context: ApplyContext,
  { release, deploy }: ApplyRequest,
  leftovers: Owned[],
): Promise<Limited> {
  const { removals: record = {} } = context.store.record;
  const removals = removalsOf(context, release, leftovers);
  const among = (objects: readonly KubeObject[]): [Owned[], Owned[]] => {
    const set = new Set(objects);
    return [leftovers.filter(({ object }) => set.has(object)), leftovers.filter(({ object }) => !set.has(object))];
  };
  // Finding renames takes a render of each sibling, so it is done only if they could matter.
  const atMost = waitOf(record, removals);
  const renamed = atMost && (await context.siblings.renamedAmong?.(unexcused(record, removals.children)));
  if (atMost && renamed && 'unknown' in renamed) {
    const [unsure, due] = among(atMost.objects);
    const undecided = unsure.map((item): Fate => ({ ...item, action: 'wait', why: renamed.unknown }));
    return record.request && record.unapproved === withWait(record, removals, atMost, '').unapproved
      ? { due, unapproved: unsure, undecided: [] }
      : { due, unapproved: [], undecided };
  }
  const wait = renamed instanceof Set ? waitOf(record, { ...removals, renamed }) : atMost;
  save(context, withWait(record, removals, wait, [deploy.number, deploy.time]));
  const [unapproved, due] = among(wait?.objects ?? []);
  return { due, unapproved, undecided: [] };
}

/** For a dry run, which cannot see renames: the leftovers that would wait, and why. */
export function previewLimit(context: ApplyContext, release: Release, leftovers: Owned[]): ReturnType<typeof waitOf> {
  const news = { ...departuresOf(release, context.app.spec.approval === 'manual'), rendered: renderedTagsOf(release) };
  return waitOf(withNews(context.store.record.removals ?? {}, news), removalsOf(context, release, leftovers));
}

/** With `prune: false` nothing is removed, so nothing waits. */
export function forgetRemovals({ store }: ApplyContext): void {
  if (store.record.removals !== undefined) store.update({ removals: undefined });
}

export function unapprovedPruneOf({ store }: ApplyContext): UnapprovedPrune | undefined {
  const { request } = store.record.removals ?? {};
  if (request === undefined) return undefined;
  const { id, summary, objects } = request;
  return { id, summary, changes: objects.map((name) => ({ ...name, action: 'Remove' })) };
}

/** Whoever approves a release has been shown what it drops. */
function departuresOf({ departures }: Release, isApproved: boolean): Pick<News, 'approved' | 'closed'> {
  return { approved: isApproved ? departures?.all : undefined, closed: departures?.closed };
}

function renderedTagsOf({ plan }: Release): Set<string> {
  return new Set([...plan.objects.keys(), ...plan.notDeployed.keys()].map(tagOf));
}

function removalsOf({ options }: ApplyContext, { plan }: Release, leftovers: readonly Owned[]): Removals {
  const objectsOf = (areChildren: boolean): KubeObject[] =>
    leftovers.flatMap(({ object, resource }) => (isChildKind(resource) === areChildren ? object : []));
  return {
    children: objectsOf(true),
    others: objectsOf(false),
    rendered: countChildren(plan),
    limit: options.pruneLimit,
  };
}

function save({ store }: ApplyContext, removals: RemovalsRecord): void {
  store.update({ removals: Object.values(removals).some(Boolean) ? removals : undefined });
}
