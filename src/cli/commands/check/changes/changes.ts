import { isDeepStrictEqual } from 'node:util';
import { appKey } from '../../../../api/app.ts';
import { compareText } from '../../../../api/wording.ts';
import type { ObjectComparer } from '../../../../apply/diff/compare.ts';
import { describeHook, type Action } from '../../../../apply/diff/report.ts';
import { runsOf } from '../../../../apply/hooks/marks.ts';
import { describeVarying } from '../../../../render/differences.ts';
import type { CheckedApp, PlacedObject } from '../apps.ts';
import { groupBy } from '../../../../host/groups.ts';
import { takesFrom, type Holding } from '../owners.ts';
import type { AppChange, ChangedObject, Changes } from '../report.ts';
import type { Fates } from './fates.ts';
import type { Pairs } from './pairs.ts';

const ORDER: readonly Action[] = ['prune', 'keep', 'create', 'change', 'hook', 'unchanged'];
const NOT_CHECKED = 'it is not checked, so what it would create, change or delete is not known';

interface Step {
  action: Action;
  before?: PlacedObject;
  after?: PlacedObject;
  note?: string;
}

/** Notes and names are not masked yet, but for those of objects. */
export function changesOf(
  pairs: Pairs,
  fates: Fates,
  comparer: ObjectComparer,
  isAskedFor: (app: CheckedApp) => boolean,
): Pick<Changes, 'summary' | 'apps'> {
  const arrivals = arrivalsOf(pairs, fates);
  const counts = new Map<Action, number>();
  const apps = [...pairs.head, ...fates.ends.keys()].filter(isAskedFor).flatMap((app): AppChange[] => {
    const end = fates.ends.get(app);
    const [old, now] = end ? [app, undefined] : [pairs.before.get(app), app];
    const { label, parent, file, line } = app;
    // The parent's note stands in for a child.
    if (end?.action === 'unknown')
      return parent ? [] : [{ app: label, action: 'change', file, line, objects: [], notes: [NOT_CHECKED] }];
    const leaving = [...((old && fates.objects.get(old)) ?? [])].flatMap(([before, { action, note }]): Step[] =>
      action === 'move' ? [] : [{ action, before, note }],
    );
    const isComparable = now?.outcome === 'rendered' && (old === undefined || old.outcome === 'rendered');
    const all = [...leaving, ...(isComparable ? stepsOf(old, now, arrivals.get(now)) : [])].map((step) =>
      reported(step, comparer),
    );
    for (const { action } of all) counts.set(action, (counts.get(action) ?? 0) + 1);
    const objects = all
      .filter(({ action, note }) => action !== 'unchanged' || note !== undefined)
      .sort((a, b) => ORDER.indexOf(a.action) - ORDER.indexOf(b.action));
    const notes = now
      ? notesOf(old, now, objects.length > 0, pairs)
      : notesOfRemoved(app, end?.action === 'keep' ? end.note : undefined);
    if (old && now && objects.length + notes.length === 0) return [];
    return [
      {
        app: label,
        parent: parent?.label,
        action: !old ? 'add' : now ? 'change' : 'remove',
        file,
        line,
        objects,
        notes,
      },
    ];
  });
  const rank = ({ action, objects }: AppChange): number =>
    objects[0]?.action === 'prune' ? 0 : action === 'remove' ? 1 : 2;
  return {
    summary: Object.fromEntries(
      ORDER.filter((action) => counts.has(action)).map((action) => [action, counts.get(action)]),
    ),
    apps: apps.sort((a, b) => rank(a) - rank(b) || compareText(a.app, b.app)),
  };
}

/** For each App of the working tree, the objects that come from another App, by their keys. */
function arrivalsOf(pairs: Pairs, { objects }: Fates): Map<CheckedApp, Map<string, Holding>> {
  const arrivals = new Map(pairs.head.map((app) => [app, new Map<string, Holding>()]));
  for (const [app, fates] of objects) {
    for (const [object, fate] of fates)
      if (fate.action === 'move') arrivals.get(fate.to.app)?.set(object.key, { app, object });
  }
  const all = pairs.base.flatMap((app) => app.objects.map((object) => ({ app, object })));
  const owners = groupBy(all, ({ app, object }) => pairs.clusterOf(app) + object.key);
  for (const [taker, arriving] of arrivals) {
    for (const object of taker.objects) {
      const from = owners.get(pairs.clusterOf(taker) + object.key)?.find(({ app }) => takesFrom(object, app));
      if (from && objects.get(from.app)?.get(from.object)?.action !== 'prune') arriving.set(object.key, from);
    }
  }
  return arrivals;
}

function stepsOf(old: CheckedApp | undefined, now: CheckedApp, arrivals?: ReadonlyMap<string, Holding>): Step[] {
  const unpaired = groupBy(old?.objects ?? [], ({ key }) => key);
  const steps = now.objects.flatMap((after): Step[] => {
    const twins = unpaired.get(after.key) ?? [];
    const [own] = twins.splice(
      Math.max(
        0,
        twins.findIndex(({ role }) => role === after.role),
      ),
      1,
    );
    if (after.role === 'external') {
      return own?.role === 'deployed' ? [{ action: 'keep', before: own, note: 'it is marked not to be written' }] : [];
    }
    const arrival = own ? undefined : arrivals?.get(after.key);
    const before = own ?? arrival?.object;
    const note = arrival && `it moves here from the App ${arrival.app.label}`;
    if (before && isDeepStrictEqual(before.manifest, after.manifest)) return [{ action: 'unchanged', after, note }];
    if (after.role === 'run') return [{ action: 'hook', before, after, note: describeHook(runsOf(after) ?? []) }];
    return [{ action: before ? 'change' : 'create', before, after, note }];
  });
  const hooks = [...unpaired.values()].flat().filter(({ role }) => role === 'run');
  return [...steps, ...hooks.map((before): Step => ({ action: 'hook', before, note: 'it no longer runs' }))];
}

function reported({ action, before, after, note }: Step, comparer: ObjectComparer): ChangedObject {
  const { manifest, file, line } = (after ?? before) as PlacedObject;
  const isWritten = action !== 'unchanged' && action !== 'keep';
  const lines = isWritten ? comparer.compare({ before: before?.manifest, after: after?.manifest }) : { hunks: [] };
  return { action, ...comparer.nameOf(manifest), pending: isWritten, note, ...lines, file, line };
}

function notesOf(old: CheckedApp | undefined, now: CheckedApp, hasChanges: boolean, pairs: Pairs): string[] {
  const { spec, outcome, parent, objects, manifest, render } = now;
  const isSame =
    old !== undefined && old.outcome === outcome && old.render === render && isDeepStrictEqual(old.manifest, manifest);
  if (isSame && !hasChanges) return [];
  const deploysItself = objects.some(({ id }) => id.kind === 'App' && appKey(id) === appKey(manifest.metadata));
  const hasMoved = old !== undefined && old.file !== now.file && !isDeepStrictEqual(old.spec?.fetch, spec?.fetch);
  const parentBefore = parent && pairs.before.get(parent);
  const notes = [
    outcome === 'failed' && 'it fails, so nothing of it is deployed or deleted',
    outcome === 'notChecked' && NOT_CHECKED,
    outcome === 'rendered' &&
      old &&
      old.outcome !== 'rendered' &&
      `it is not rendered in the base, so what its ${objects.length} objects change is not known`,
    !old &&
      parentBefore &&
      parentBefore.outcome !== 'rendered' &&
      'its parent is not rendered in the base, so it may exist already',
    old && old.target !== now.target && 'its cluster changes, and the agent stalls an App whose objects are in another',
    !parent &&
      deploysItself &&
      hasMoved &&
      'in the cluster it still reads its old folder, so its file must be applied by hand',
    !parent &&
      !deploysItself &&
      !isDeepStrictEqual((old?.instance ?? old?.manifest)?.spec, (now.instance ?? manifest).spec) &&
      'no App deploys it, so its file must be applied by hand',
  ];
  const waits = [
    (spec?.paused || spec?.canceled) && 'it is paused, so this waits',
    spec?.approval === 'manual' && 'this waits for towline approve',
    spec?.windows && 'this waits for a window',
    spec?.promotion?.from?.length && 'a change of its files waits for the earlier stages',
    render?.rendered && describeVarying(render.rendered),
  ];
  return [...notes, ...(hasChanges ? waits : [])].filter((note) => typeof note === 'string');
}

function notesOfRemoved({ parent, outcome }: CheckedApp, whyKept: string | undefined): string[] {
  if (whyKept !== undefined) return [`it stays in the cluster with all its objects, since ${whyKept}`];
  return [
    parent === undefined && 'no other App deploys it, so this happens only once someone deletes it',
    outcome !== 'rendered' && 'it is not rendered in the base, so the objects that go with it are not known',
  ].filter((note) => typeof note === 'string');
}
