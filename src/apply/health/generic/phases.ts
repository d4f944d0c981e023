import { isMap, textAt } from '../../../api/json.ts';

const MAX_DEPTH = 3;
const MAX_ITEMS = 64;
const MAIN_FIELDS = ['phase', 'state', 'status', 'health'];
/** Such as overallStatus and connectionState. */
const OTHER_FIELD = /(^(phase|state|status(es)?|health|progress)|Phase|State|Status(es)?|Health|Progress|Result)$/;
/** The fields that tell of the past, of a goal, or of side work that can fail while the object is well. */
const BESIDE_THE_POINT = /^(last(?!Operation)|previous|desired|target|next)|backup|snapshot|histor/i;
const TEXT_FIELDS = ['error', 'errorMessage', 'errorDescription', 'failureMessage', 'message', 'reason', 'description'];

export interface Phase {
  field: string;
  value: string;
  /** The message beside it. */
  text: string;
  /** It is directly in the status, under one of the usual names, and so speaks for the whole object. */
  isMain: boolean;
}

/** The words in a status that name a state, whatever the controller calls their fields. */
export function phasesIn(holder: unknown, depth = 0): Phase[] {
  if (Array.isArray(holder))
    return holder
      .slice(0, MAX_ITEMS)
      .filter(isMap)
      .flatMap((item) => phasesIn(item, depth));
  if (!isMap(holder) || depth >= MAX_DEPTH) return [];
  const text = TEXT_FIELDS.map((field) => textAt(holder, field)).find(Boolean) ?? '';
  return Object.entries(holder)
    .slice(0, depth === 0 ? undefined : MAX_ITEMS)
    .flatMap(([field, value]): Phase[] => {
      if (field === 'conditions' || BESIDE_THE_POINT.test(field)) return [];
      const isPhase = OTHER_FIELD.test(field);
      if (typeof value !== 'string') return isPhase || depth > 0 ? phasesIn(value, depth + 1) : [];
      return isPhase ? [{ field, value, text, isMain: depth === 0 && MAIN_FIELDS.includes(field) }] : [];
    });
}
