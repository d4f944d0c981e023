import { z } from 'zod';
import { isMap } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { hasMarkMeaning } from '../../api/other-tools/read.ts';
import { invalid } from '../errors.ts';
import { leavesOf } from '../values/secret-texts.ts';
import { SubstitutionError } from './parse.ts';
import { isWrittenPlain, readPlain, takesOnlyText, type Path } from './scalars.ts';
import { Substitution } from './substitution.ts';

/** Starts each scalar with a `$` that a manifest's file has without quotes. */
export const PLAIN_MARK = '\0plain\0';

export interface Placed {
  /** For messages. */
  origin?: string;
  /** The object was read from a file, with `PLAIN_MARK`. Otherwise it counts as written by Flux, with the fewest quotes. */
  isMarked?: boolean;
}

/** What Flux's `postBuild` makes of an object. */
export function substituteObject(
  object: KubeObject,
  variables: ReadonlyMap<string, string>,
  options?: { allowMissing?: boolean },
): KubeObject {
  return substituteIn(object, new Substitution(withoutNewlines(variables), options));
}

/** As in Flux, so that the newline at the end of a Secret's value does no harm. */
export function withoutNewlines(variables: ReadonlyMap<string, string>): Map<string, string> {
  return new Map([...variables].map(([name, value]) => [name, value.replaceAll('\n', '')]));
}

export function substituteIn(object: KubeObject, substitution: Substitution, placed: Placed = {}): KubeObject {
  const isDisabled = hasMarkMeaning(object, 'keep variables');
  const path: Path[number][] = [];

  const scalar = (marked: string, isKey: boolean): unknown => {
    const text = unmarked(marked);
    if (isDisabled || !text.includes('$')) return text;
    const secretReads = substitution.secretReads;
    const result = substitution.apply(text);
    if (result === text || !(placed.isMarked ? text !== marked : isWrittenPlain(text))) return result;
    const value = readPlain(result, isKey || takesOnlyText(object, path));
    // Aliases can make a list far longer than its text.
    if (Array.isArray(value)) substitution.spend(JSON.stringify(value).length);
    if (value !== result && substitution.secretReads > secretReads) {
      for (const leaf of leavesOf(value)) substitution.secretTexts.add(leaf);
    }
    return value;
  };
  const at = <T>(step: Path[number], work: () => T): T => {
    path.push(step);
    const result = work();
    path.pop();
    return result;
  };
  const walk = (value: unknown): unknown => {
    if (typeof value === 'string') return scalar(value, false);
    if (Array.isArray(value)) return value.map((item, index) => at(index, () => walk(item)));
    if (!isMap(value)) return value;
    const entries = new Map<string, unknown>();
    for (const [written, inner] of Object.entries(value)) {
      at(unmarked(written), () => {
        const key = String(scalar(written, true));
        if (entries.has(key)) throw new SubstitutionError('two keys of this map become the same');
        entries.set(key, walk(inner));
      });
    }
    return Object.fromEntries(entries);
  };

  try {
    return walk(object) as KubeObject;
  } catch (error) {
    if (!(error instanceof SubstitutionError)) throw error;
    const place = `${unmarked(object.kind)} ${unmarked(object.metadata.name)}, ${z.core.toDotPath(path)}`;
    throw invalid(error.reason, placed.origin, `${place}: ${error.message}`, error.hint);
  }
}

function unmarked(text: string): string {
  return text.startsWith(PLAIN_MARK) ? text.slice(PLAIN_MARK.length) : text;
}
