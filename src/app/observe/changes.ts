import { canonicalJson, valueAt } from '../../api/json.ts';
import { ANNOTATION } from '../../api/marks.ts';
import type { Change, Pending } from '../../api/status.ts';
import { someOf } from '../../api/wording.ts';
import { nameOf } from '../../apply/components.ts';
import type { Placement } from '../../apply/plan/placement.ts';
import type { ApplyPlan, PlannedObject } from '../../apply/plan/plan.ts';
import type { Release } from '../../apply/release.ts';
import { differingPaths } from '../../render/differences.ts';
import { settingsOf } from '../storage/stored-render.ts';

const MAX_CHANGES = 50;
const MAX_FIELDS = 5;
/** Removals come first, so that the cap hides none of them. */
const ACTIONS = ['Remove', 'Change', 'Add'] as const;

interface Pair {
  action: Change['action'];
  planned: PlannedObject;
  old?: PlannedObject;
}

/** How one render differs from the one before, hooks included. It names fields, never their values. */
export function changesBetween(before: Release | undefined, after: Release): Pick<Pending, 'summary' | 'changes'> {
  const [olds, news] = [everythingIn(before?.plan), everythingIn(after.plan)];
  const pairs = [...olds.values()].flatMap((planned): Pair[] =>
    news.has(planned.key) ? [] : [{ action: 'Remove', planned }],
  );
  for (const planned of news.values()) {
    const old = olds.get(planned.key);
    if (old?.digest !== planned.digest) pairs.push({ action: old ? 'Change' : 'Add', planned, old });
  }
  const groups = ACTIONS.map((action) => pairs.filter((pair) => pair.action === action));
  const counts = groups.flatMap((group) => (group[0] ? `${group.length} to ${group[0].action.toLowerCase()}` : []));
  const settings = changedSettings(before?.placement, after.placement).map((name) => `${name} changes`);
  return {
    summary: [...counts.reverse(), ...settings].join(', ') || 'no object differs',
    changes: groups
      .flat()
      .slice(0, MAX_CHANGES)
      .map(({ action, planned, old }) => ({
        ...nameOf(planned.manifest),
        action,
        message: old && fieldsOf(old, planned),
      })),
  };
}

/** The fields of the spec that would have the same objects deployed in another way. */
export function changedSettings(before: Placement | undefined, after: Placement): string[] {
  const old = settingsOf(before ?? after);
  const settings = Object.entries(settingsOf(after));
  return settings.flatMap(([name, value]) =>
    canonicalJson([value]) === canonicalJson([valueAt(old, name)]) ? [] : name,
  );
}

function everythingIn(plan: ApplyPlan | undefined): Map<string, PlannedObject> {
  return new Map(plan && [...plan.notDeployed, ...plan.objects]);
}

function fieldsOf(old: PlannedObject, planned: PlannedObject): string | undefined {
  const fields = differingPaths(old.manifest, planned.manifest)
    .map((path) => path.join('.'))
    .filter((field) => !field.endsWith(ANNOTATION.digest));
  return someOf(fields, MAX_FIELDS) || undefined;
}
