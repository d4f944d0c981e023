// Whether an object has moved between a parent and its child, or between two children, judged from what each of them renders now.
import { APP_KIND } from '../../api/app.ts';
import { idOf, kindKeyOf, objectKey, type KubeObject } from '../../api/object.ts';
import { LOCAL_TARGET } from '../../api/record.ts';
import { scopeKey } from '../../apply/scopes.ts';
import { whyRollbackKeeps, type Interest } from '../../apply/siblings.ts';

/** The keys of the objects in an App's newest render. */
export interface Rendering {
  deploys: ReadonlySet<string>;
  /** Hooks that outlive their run, objects that a chart looked up, and those that are made elsewhere. */
  needs: ReadonlySet<string>;
  /** All hooks, and the steps of plans. */
  runs: ReadonlySet<string>;
}

/** Completes a sentence about an App, as "cannot be rendered" does. */
export type Unknown = { unknown: string; isPassing?: boolean };

export interface Member {
  key: string;
  /** The parent no longer renders it. */
  isDropped: boolean;
  /** It is dropped, but its removal waits for approval. */
  isSpared?: boolean;
  isTerminating: boolean;
  /** The cluster that it deploys to. Undefined for a remote one whose address is not known. */
  target: string | undefined;
  rendering: Rendering | Unknown;
  /** For an App that a promotion pins, the render of its head. An object may have moved there in a commit that it awaits. */
  unpinned?: Rendering | Unknown;
  /** For an App with `promotion.from`: whether it has begun its first deploy. */
  stage?: 'new' | 'deployed';
  /** For a dropped child, the keys of the objects of its current release, and of the workloads and custom objects among them. */
  deployed?: { all: readonly string[]; essential: readonly string[] };
}

export interface Family {
  /** Undefined if the parent is in another cluster, out of a confined agent's sight, or its own child. */
  parent?: Member;
  children: readonly Member[];
  /** Set if the parent may yet add or change a child. */
  unsettled?: string;
  /** Set if a promotion pins the parent, and its head adds a child. */
  unpromoted?: string;
  /** The parent is rolled back. */
  isHeld?: boolean;
  /** Whether the object with this key has left the parent's render because a pull request was closed. */
  isClosed?(key: string): boolean;
}

/** The App that asks, and its cluster. */
export type Asker = { key: string; target: string };

/** An object has moved if the asker renders it, and its owner no longer does or was dropped by the parent. */
export function whyNotMoved(family: Family, asker: Asker, ownerKey: string, key: string): string | undefined {
  const [self, owner] = [asker.key, ownerKey].map((wanted) =>
    membersOf(family).find((member) => member.key === wanted),
  );
  if (self === undefined || !isTaker(self)) return 'the parent has dropped this App';
  if ('unknown' in self.rendering || !wants(self.rendering, key))
    return "this App's newest revision does not render it";
  if (owner === undefined || owner.isDropped) return undefined;
  if ('unknown' in owner.rendering) return `that App ${owner.rendering.unknown}`;
  return wants(owner.rendering, key) ? 'that App still renders it' : undefined;
}

/** Returns what the others in the family have to do with an object that the asker is about to delete. */
export function interestsOf(family: Family, asker: Asker): (object: KubeObject) => Interest | undefined {
  const self = membersOf(family).find(({ key }) => key === asker.key);
  const isParent = self !== undefined && self === family.parent;
  // A child that someone has deleted by hand comes back, and no commit has moved its objects.
  if (self?.isTerminating && !self.isDropped) return () => undefined;
  const isRolledBack = family.isHeld && self?.isTerminating;
  const others = membersOf(family)
    .filter((other) => other !== self && (!other.isDropped || other.isSpared) && mayShareCluster(other, asker))
    .flatMap((other) => (other.unpinned ? [other, { ...other, rendering: other.unpinned }] : other));
  const find = (has: (rendering: Rendering) => boolean): string | undefined =>
    others.find(({ rendering }) => !('unknown' in rendering) && has(rendering))?.key;
  const unsettled =
    isRolledBack || (isParent && family.isHeld)
      ? undefined
      : (family.unsettled ?? (isParent ? undefined : family.unpromoted));
  const [unrendered] = others.flatMap(({ key, rendering, isDropped }) =>
    'unknown' in rendering && !isDropped && key !== family.parent?.key
      ? `it may have moved to the App ${key}, which ${rendering.unknown}`
      : [],
  );
  const successors = self?.isDropped && self.stage ? successorsAmong(others) : undefined;
  return (object) => {
    const key = objectKey(idOf(object));
    const taker = find(({ deploys }) => deploys.has(key));
    if (taker !== undefined) return { kind: 'takes', why: `the App ${taker} has yet to take it over` };
    const user = find(({ needs }) => needs.has(key));
    if (user !== undefined) return { kind: 'needs', why: `the App ${user} needs it` };
    // No commit has dropped the preview of a closed pull request, so none has moved its objects.
    if (family.isClosed?.(isParent ? key : `${APP_KIND}/${asker.key}`)) return undefined;
    // A child that is pruned asks for itself before it deletes anything.
    const unknown = (isParent && kindKeyOf(object) === APP_KIND ? undefined : unrendered) ?? unsettled;
    if (unknown !== undefined) return { kind: 'unknown', why: unknown };
    const successor = successors?.get(scopeKey(idOf(object)));
    if (successor !== undefined)
      return { kind: 'unknown', why: `the App ${successor} may replace it, and awaits its first promotion` };
    const why = isRolledBack ? whyRollbackKeeps(object) : undefined;
    return why === undefined ? undefined : { kind: 'needs', why };
  };
}

/**
 * The keys of the dropped children that are only renamed: others in the family render most of their objects, and all of
 * their workloads and custom objects.
 */
export function renamedIn(family: Family): Set<string> | Unknown {
  const takers = membersOf(family).filter(isTaker);
  const unsettled = family.isHeld ? undefined : family.unsettled;
  if (unsettled !== undefined) return { unknown: unsettled };
  const rendered = new Set<string>();
  for (const { key, target, rendering } of takers) {
    if (!('unknown' in rendering)) for (const object of rendering.deploys) rendered.add(`${target} ${object}`);
    else if (rendering.isPassing) return { unknown: `it may have moved to the App ${key}, which ${rendering.unknown}` };
  }
  const isRenamed = ({ target, deployed }: Member): boolean => {
    const isTaken = (object: string): boolean => rendered.has(`${target} ${object}`);
    return (
      deployed !== undefined &&
      deployed.essential.every(isTaken) &&
      deployed.all.filter(isTaken).length * 2 > deployed.all.length
    );
  };
  return new Set(family.children.filter(isRenamed).map(({ key }) => key));
}

/**
 * By kind and namespace, a stage that will deploy such objects once it is first promoted. A renamed chart has other
 * names for all its objects, and production must not be without them while the earlier stages soak.
 */
function successorsAmong(members: readonly Member[]): Map<string, string> {
  return new Map(
    members.flatMap(({ key, stage, isDropped, rendering }) =>
      stage === 'new' && !isDropped && 'deploys' in rendering
        ? [...rendering.deploys].map((object) => [object.slice(0, object.lastIndexOf('/')), key] as const)
        : [],
    ),
  );
}

function membersOf({ parent, children }: Family): Member[] {
  return parent === undefined ? [...children] : [...children, parent];
}

function mayShareCluster({ target }: Member, asker: Asker): boolean {
  return target === undefined ? asker.target !== LOCAL_TARGET : target === asker.target;
}

function isTaker({ isDropped, isTerminating }: Member): boolean {
  return !isDropped && !isTerminating;
}

function wants({ deploys, runs }: Rendering, key: string): boolean {
  return deploys.has(key) || runs.has(key);
}
