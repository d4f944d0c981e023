import type { KubeObject } from '../object.ts';
import { MARKS, type Mark, type Meaning } from './table.ts';

type Marked = Pick<KubeObject, 'metadata'>;

/** A mark as an object has it. */
export interface FoundMark extends Pick<Mark, 'tool' | 'name'> {
  value: string;
}

interface Row {
  mark: Mark;
  value: string;
}

const ROWS = new Map<Meaning, Row[]>();
for (const mark of MARKS) {
  for (const [value, meanings] of Object.entries(mark.values)) {
    for (const meaning of meanings) ROWS.set(meaning, [...(ROWS.get(meaning) ?? []), { mark, value }]);
  }
}

export function wordsIn(text = ''): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

/** The names of the marks that can have this meaning. */
export function namesMeaning(meaning: Meaning): string[] {
  return [...new Set(ROWS.get(meaning)?.map(({ mark }) => mark.name))];
}

/** The object's marks that have this meaning, in the order of the table. */
export function marksMeaning(object: Marked, meaning: Meaning): FoundMark[] {
  return (ROWS.get(meaning) ?? []).flatMap((row) => marksOn(object, row.mark).filter(({ value }) => fits(row, value)));
}

export function hasMarkMeaning(object: Marked, meaning: Meaning): boolean {
  return marksMeaning(object, meaning).length > 0;
}

/** What one word of a mark means. Undefined if the mark's tool does not define that word. */
export function meaningsOfWord(name: string, word: string): readonly Meaning[] | undefined {
  const mark = MARKS.find((other) => other.name === name);
  return mark && Object.entries(mark.values).find(([value]) => fits({ mark, value }, word))?.[1];
}

function marksOn({ metadata: { annotations, labels } }: Marked, { tool, name, orLabel }: Mark): FoundMark[] {
  return [annotations, orLabel && labels].flatMap((marks = {}) => {
    const names = name.endsWith('*') ? Object.keys(marks).filter((key) => key.startsWith(name.slice(0, -1))) : [name];
    return names.flatMap((key) => (marks[key] === undefined ? [] : { tool, name: key, value: String(marks[key]) }));
  });
}

function fits({ mark, value }: Row, text: string): boolean {
  if (value === '*') return true;
  if (value.startsWith('!')) return text !== value.slice(1);
  const words = (list: string): string[] => wordsIn(mark.matchesCase ? list : list.toLowerCase());
  const given = words(text);
  return words(value).every((word) => given.includes(word));
}
