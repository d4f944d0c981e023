import { isMap, listAt, textAt, valueAt } from '../../../api/json.ts';
import type { KubeObject } from '../../../api/object.ts';
import { wordsOf } from './words.ts';

/** More than any controller writes. The rest is not read, so that no status makes a judgement slow. */
const MAX_ITEMS = 256;
/** The lists of a status whose items tell of the past. */
const PAST = /histor|revision|previous|^last|runs|events|attempts/i;

export interface Condition {
  type: string;
  /** The type, as `wordsOf` spells it. */
  words: string;
  /** As it is written. */
  status: string;
  /** Undefined for Unknown. */
  holds: boolean | undefined;
  reason: string;
  message: string;
  severity: string;
  /** When it last changed, or NaN. */
  time: number;
  observedGeneration: unknown;
}

/** The conditions of one item of a list in the status, such as a route's parent. */
export interface Part {
  list: string;
  conditions: Condition[];
}

/** A list that repeats a type is a history, of which the newest entry of each type counts. */
export function conditionsIn(holder: unknown): Condition[] {
  const newest = new Map<string, Condition>();
  for (const condition of listAt(holder, 'conditions').slice(-MAX_ITEMS).flatMap(conditionFrom)) {
    const isOlder = condition.time < (newest.get(condition.type)?.time ?? NaN);
    if (!isOlder) newest.set(condition.type, condition);
  }
  return [...newest.values()];
}

export function partsOf({ status }: KubeObject): Part[] {
  return Object.keys(isMap(status) ? status : {})
    .filter((list) => list !== 'conditions' && !PAST.test(list))
    .flatMap((list) => listAt(status, list).map((item) => ({ list, item })))
    .filter(({ item }) => listAt(item, 'conditions').length > 0)
    .slice(0, MAX_ITEMS)
    .map(({ list, item }) => ({ list, conditions: conditionsIn(item) }));
}

function conditionFrom(entry: unknown): Condition[] {
  const type = textAt(entry, 'type');
  const written = valueAt(entry, 'status');
  if (!type || (typeof written !== 'string' && typeof written !== 'boolean')) return [];
  const status = String(written);
  return [
    {
      type,
      words: wordsOf(type),
      status,
      holds: /^(true|false)$/i.test(status) ? /^t/i.test(status) : undefined,
      reason: textAt(entry, 'reason') ?? '',
      message: textAt(entry, 'message') ?? '',
      severity: textAt(entry, 'severity') ?? '',
      time: Date.parse(textAt(entry, 'lastTransitionTime') ?? textAt(entry, 'lastUpdateTime') ?? ''),
      observedGeneration: valueAt(entry, 'observedGeneration'),
    },
  ];
}
