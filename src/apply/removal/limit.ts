// Which of a parent's removals wait for approval. These functions are pure.
import { digestOf } from '../../api/json.ts';
import { idOf, objectKey, type KubeObject } from '../../api/object.ts';
import { joinTags, PRUNE_ID_PREFIX, splitTags, tagOf, type RemovalsRecord } from '../../api/removals.ts';
import { ALWAYS_PRUNED, DEFAULT_PRUNE_LIMIT, type ApplyOptions } from '../../api/spec/deploy.ts';
import { compareText, counted } from '../../api/wording.ts';
import { nameOf } from '../components.ts';
import { protectionOf } from '../protection.ts';
import { neededBy } from './children.ts';

const MAX_SHOWN = 50;

type Limit = ApplyOptions['pruneLimit'];

/** The live objects that a parent no longer renders. */
export interface Removals {
  children: readonly KubeObject[];
  others: readonly KubeObject[];
  /** The children whose objects a sibling takes over. */
  renamed?: ReadonlySet<KubeObject>;
  /** How many children the parent renders. */
  rendered: number;
  limit: Limit;
}

export interface RemovalWait {
  /** The children first. */
  objects: KubeObject[];
  summary: string;
}

/** What a run learns before it prunes. */
export interface News {
  /** The tags of the objects that the current release has. */
  rendered: ReadonlySet<string>;
  /** The value of the annotation `approve`. */
  approval?: string;
  /** More objects for the record's lists of the same names. */
  approved?: string;
  closed?: string;
}

export function exceedsLimit(removed: number, children: number, limit: Limit = DEFAULT_PRUNE_LIMIT): boolean {
  if (typeof limit === 'number') return removed > limit;
  return removed > ALWAYS_PRUNED && removed * 100 > Number.parseInt(limit) * Math.max(children, removed);
}

/** An approval moves what it was asked for to `approved`, where it outlasts a crash, and where no later removal finds it. */
export function withNews(record: RemovalsRecord, news: News): RemovalsRecord {
  const isApproved = record.request !== undefined && record.request.id === news.approval;
  const unrendered = (...lists: (string | undefined)[]): string | undefined =>
    joinTags([...splitTags(lists.join(''))].filter((tag) => !news.rendered.has(tag)));
  const unapproved = isApproved ? undefined : unrendered(record.unapproved);
  return {
    ...record,
    approved: unrendered(record.approved, news.approved, isApproved ? record.unapproved : undefined),
    closed: unrendered(record.closed, news.closed),
    unapproved,
    request: unapproved === record.unapproved ? record.request : undefined,
  };
}

/** The leftovers that are not being deleted, and that neither an approval nor a closed pull request lets go. */
export function unexcused(record: RemovalsRecord, leftovers: readonly KubeObject[]): KubeObject[] {
  const excused = splitTags(`${record.approved ?? ''}${record.closed ?? ''}`);
  return leftovers.filter((object) => isLive(object) && !excused.has(tagOfObject(object)));
}

/**
 * What must wait, if too many children would go. Nobody can tell all that a child's pods depend on, so whatever left the
 * render together with the children waits with them. What leaves it later waits only if they are known to need it.
 */
export function waitOf(record: RemovalsRecord, removals: Removals): RemovalWait | undefined {
  const { renamed, limit = DEFAULT_PRUNE_LIMIT } = removals;
  const dropped = unexcused(record, removals.children).filter((child) => !renamed?.has(child));
  const others = unexcused(record, removals.others);
  // A child with a keep mark is only released. That harms it only if what it needs is deleted.
  const harmsKept = neededBy(dropped.filter(isKept), others).some((object) => !isKept(object));
  const limited = dropped.filter((child) => harmsKept || !isKept(child));
  const total = Math.max(childrenBefore(record, removals), limited.length);
  if (!exceedsLimit(limited.length, total, limit)) return undefined;

  const waitedBefore = splitTags(record.unapproved);
  const hasWaited = (object: KubeObject): boolean => waitedBefore.has(tagOfObject(object));
  const together = limited.every(hasWaited) ? others.filter(hasWaited) : others;
  const rest = new Set([...together, ...neededBy([...dropped, ...together], removals.others.filter(isLive))]);
  const more = rest.size === 0 ? '' : ` and ${counted(rest.size, 'other object')}`;
  return {
    objects: [...sorted(dropped), ...sorted([...rest])],
    summary: `${dropped.length} of ${Math.max(total, dropped.length)} child Apps${more} to remove, over the pruneLimit of ${limit}`,
  };
}

/** The record after a prune has judged its leftovers. `occasion` tells this wait from an earlier one for the same objects. */
export function withWait(
  record: RemovalsRecord,
  removals: Removals,
  wait: RemovalWait | undefined,
  occasion: unknown,
): RemovalsRecord {
  const left = new Set([...removals.children, ...removals.others].map(tagOfObject));
  const stillLeft = (tags: string | undefined): string | undefined =>
    joinTags([...splitTags(tags)].filter((tag) => left.has(tag)));
  const isSettled = unexcused(record, removals.children).length === 0;
  const unapproved = joinTags(wait?.objects.map(tagOfObject) ?? []);
  const knownId = unapproved === record.unapproved ? record.request?.id : undefined;
  return {
    children: (isSettled ? removals.rendered : childrenBefore(record, removals)) || undefined,
    approved: stillLeft(record.approved),
    closed: stillLeft(record.closed),
    unapproved,
    request: wait && {
      id: knownId ?? PRUNE_ID_PREFIX + digestOf([unapproved, occasion]).slice(0, 16),
      summary: wait.summary,
      objects: wait.objects.slice(0, MAX_SHOWN).map(nameOf),
    },
  };
}

/**
 * Children that the same change adds do not count, or they would make any removal look small. Nor do those that an
 * earlier change has just removed, although the record may still count them.
 */
function childrenBefore(record: RemovalsRecord, { rendered, children }: Removals): number {
  if (record.children === undefined) return rendered + children.length;
  return record.unapproved ? record.children : Math.min(record.children, rendered + children.filter(isLive).length);
}

function tagOfObject(object: KubeObject): string {
  return tagOf(objectKey(idOf(object)));
}

function isLive({ metadata }: KubeObject): boolean {
  return metadata.deletionTimestamp === undefined;
}

function isKept(object: KubeObject): boolean {
  return protectionOf(object).verdict === 'keep';
}

function sorted(objects: readonly KubeObject[]): KubeObject[] {
  return objects.toSorted((a, b) => compareText(objectKey(idOf(a)), objectKey(idOf(b))));
}
