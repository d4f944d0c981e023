import type { Note } from '../field.ts';
import type { Conversion } from '../tool.ts';

const MAX_REPEATS = 2;
const COMMON_FIELD = /^(its .*|spec|spec\.(interval|retryInterval|decryption|upgrade\.crds|chartRef|test))$/;

/** A note on a setting that nearly every object has is given once. */
export function withoutRepeats(conversions: readonly Conversion[]): Conversion[] {
  const textOf = ({ field, text }: Note): string => `${field} ${text}`;
  const isCommon = ({ field, pauses }: Note): boolean => !pauses && COMMON_FIELD.test(field);
  const counts = new Map<string, number>();
  for (const { notes } of conversions) {
    for (const text of new Set(notes.filter(isCommon).map(textOf))) counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  const given = new Set<string>();
  const once = (note: Note): Note[] => {
    const count = counts.get(textOf(note)) ?? 0;
    if (count <= MAX_REPEATS || !isCommon(note)) return [note];
    if (given.has(textOf(note))) return [];
    given.add(textOf(note));
    return [{ ...note, text: `${note.text} (also in ${count - 1} others)` }];
  };
  return conversions.map((conversion) => ({
    ...conversion,
    notes: [...new Map(conversion.notes.map((note) => [textOf(note), note])).values()].flatMap(once),
  }));
}
