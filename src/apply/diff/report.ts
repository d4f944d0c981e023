import { isDeepStrictEqual } from 'node:util';
import { LABEL, OWNER_ANNOTATIONS } from '../../api/marks.ts';
import type { KubeObject, RenderedObject } from '../../api/object.ts';
import { withValueAt, type Path } from '../fields/path.ts';
import { runsOf } from '../hooks/marks.ts';
import { SERVER_METADATA } from '../plan/normalise.ts';
import { ObjectComparer, pairsOf, type ObjectName, type ObjectPair } from './compare.ts';
import type { Highlights } from './highlights.ts';
import type { Hunk } from './hunks.ts';

const ACTIONS = ['create', 'change', 'replace', 'prune', 'remove', 'keep', 'hook', 'unchanged', 'error'] as const;
export type Action = (typeof ACTIONS)[number];

/** What a deploy would do to one object. */
export interface PlannedChange extends ObjectPair {
  action: Action;
  /** Identifies the object. */
  object: KubeObject;
  /** Never shown. Its Secret values are masked in the other objects. */
  live?: KubeObject;
  /** Something would be written, even if no field that is shown changes. */
  pending: boolean;
  note?: string;
}

export interface ReportedObject extends ObjectName, Highlights {
  action: Action;
  pending: boolean;
  note?: string;
  hunks: Hunk[];
}

/** What `towline diff` prints, with secrets masked. */
export interface Report {
  title: string;
  changed: boolean;
  summary: Partial<Record<Action, number>>;
  /** Omits unchanged objects that have no note. */
  objects: ReportedObject[];
  notes: string[];
}

export interface DiffResult {
  title: string;
  changes: readonly PlannedChange[];
  notes: readonly string[];
  secretTexts: readonly string[];
}

/**
 * Fields that the server and the agent maintain. Showing the digest would also let someone test guesses at a Secret.
 */
const BOOKKEEPING: readonly Path[] = [
  ['status'],
  ...SERVER_METADATA.map((field) => ['metadata', field]),
  ...OWNER_ANNOTATIONS.map((name) => ['metadata', 'annotations', name]),
  ...[LABEL.app, LABEL.appNamespace].map((name) => ['metadata', 'labels', name]),
];

export function withoutBookkeeping(object: KubeObject): KubeObject {
  const plain = BOOKKEEPING.reduce((rest, path) => withValueAt(rest, path, undefined), object);
  return (['labels', 'annotations'] as const)
    .filter((field) => Object.keys(plain.metadata[field] ?? {}).length === 0)
    .reduce((rest, field) => withValueAt(rest, ['metadata', field], undefined), plain);
}

export function reportOf({ title, changes, notes, secretTexts }: DiffResult): Report {
  const seen = changes.flatMap(({ object, live, before, after }) =>
    [object, live ?? [], before ?? [], after ?? []].flat(),
  );
  const comparer = new ObjectComparer(seen, secretTexts);
  const all = changes.map(({ action, object, pending, note, before, after }): ReportedObject => {
    const { hunks, ...highlights } = comparer.compare({
      before: before && withoutBookkeeping(before),
      after: after && withoutBookkeeping(after),
    });
    const name = comparer.nameOf(object);
    // A changed manifest can give the same object, for example by spelling out a default.
    if (action === 'change' && hunks.length === 0 && note === undefined) {
      return { action: 'unchanged', ...name, pending: false, hunks };
    }
    return { action, ...name, pending, note: note && comparer.redact(note), hunks, ...highlights };
  });
  const counts = ACTIONS.map((action) => [action, all.filter((object) => object.action === action).length] as const);
  return {
    title,
    changed: all.some(({ pending }) => pending),
    summary: Object.fromEntries(counts.filter(([, count]) => count > 0)),
    objects: all.filter(({ action, note }) => action !== 'unchanged' || note !== undefined),
    notes: notes.map(comparer.redact),
  };
}

/** Compares two renders. Without a cluster, replacements and kept objects cannot be detected. */
export function changesBetweenRenders(from: readonly RenderedObject[], to: readonly RenderedObject[]): PlannedChange[] {
  const runs = new Map([...from, ...to].map((object) => [object.manifest, runsOf(object)]));
  const [old = [], fresh = []] = [from, to].map((objects) => objects.map(({ manifest }) => manifest));
  return pairsOf(old, fresh).flatMap(({ before, after }): PlannedChange[] => {
    const object = after ?? before;
    if (object === undefined) return [];
    if (before && after && isDeepStrictEqual(before, after)) return [{ action: 'unchanged', object, pending: false }];
    const action = before === undefined ? 'create' : after === undefined ? 'remove' : 'change';
    const moments = runs.get(object);
    return [{ action, object, before, after, pending: true, note: moments && describeHook(moments) }];
  });
}

export function describeHook(moments: readonly string[]): string {
  return moments.length === 0 ? 'a hook that never runs' : `runs at ${moments.join(', ')}`;
}
