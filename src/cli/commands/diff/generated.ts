// What a diff says of an App's generators: which of the things that they find come, go or change.
import { isDeepStrictEqual } from 'node:util';
import type { Generated } from '../../../api/generated.ts';
import type { GeneratedStatus } from '../../../api/status.ts';
import type { DiffResult, Report } from '../../../apply/diff/report.ts';
import type { Redact } from '../../../apply/redact.ts';

/** What an entry found for the other side of a diff. With a `count` above their number, `items` are only the first. */
export type Earlier = Pick<GeneratedStatus, 'kind' | 'targetPath'> &
  Pick<Generated, 'items'> & { count?: number; value?: unknown };

/** The three lists are left out if it is not known what the entry found before. */
export interface GeneratedChange extends Omit<GeneratedStatus, 'items'> {
  added?: string[];
  removed?: string[];
  changed?: string[];
}

export type Comparison = DiffResult & { generated: GeneratedChange[] };
export type DiffReport = Report & { generated?: GeneratedChange[] };

export function generatedChangeOf(now: Generated, before: Earlier | undefined): GeneratedChange {
  const { kind, targetPath, query, items } = now;
  const found = { kind, targetPath, query, count: items.length };
  if (before === undefined || !isWhole(before)) return found;
  const [old, fresh] = [valuesByItem(before), valuesByItem(now)];
  const differs = (item: string): boolean =>
    old.get(item) !== undefined && !isDeepStrictEqual(old.get(item), fresh.get(item));
  return {
    ...found,
    added: items.filter((item) => !old.has(item)),
    removed: before.items.filter((item) => !fresh.has(item)),
    changed: items.filter(differs),
  };
}

export function isWhole(earlier: Earlier | undefined): boolean {
  return earlier !== undefined && (earlier.count ?? 0) <= earlier.items.length;
}

export function sameEntryIn<T extends Earlier>(others: readonly T[], entry: Omit<Earlier, 'items'>): T | undefined {
  return others.findLast(({ kind, targetPath }) => kind === entry.kind && targetPath === entry.targetPath);
}

export function redactedChange(change: GeneratedChange, redact: Redact): GeneratedChange {
  const [added, removed, changed] = [change.added, change.removed, change.changed].map((items) =>
    items?.map((item) => redact(item)),
  );
  return { ...change, query: redact(change.query), added, removed, changed };
}

/** Each item of a list stands for the element at its index. */
function valuesByItem({ items, value }: Earlier): Map<string, unknown> {
  return new Map(items.map((item, index) => [item, Array.isArray(value) ? value[index] : undefined]));
}
