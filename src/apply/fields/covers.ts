import { isMap, valueAt } from '../../api/json.ts';

export function isBlank(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isMap(value) ? Object.values(value).every(isBlank) : value === null || value === undefined;
}

/** Whether `have` contains everything in `want`. The server adds defaults, omits zero values and fills in a protocol. */
export function covers(have: unknown, want: unknown): boolean {
  if (isBlank(want)) return true;
  if (isMap(want)) {
    return Object.entries(want).every(
      ([key, value]) => (key === 'protocol' && !value) || covers(valueAt(have, key), value),
    );
  }
  if (!Array.isArray(want)) return have === want || (have === undefined && !want);
  return Array.isArray(have) && have.length === want.length && want.every((item, index) => covers(have[index], item));
}
