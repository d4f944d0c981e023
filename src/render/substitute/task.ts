import { Type } from 'js-yaml';
import { Failure } from '../../api/failure.ts';
import type { SourceFile } from '../../api/files.ts';
import { canonicalJson } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { KUBECTL_SCHEMA } from '../../api/yaml/schema.ts';
import { MAX_VALUES_LENGTH, tooLarge, valuesTooLarge } from '../limits.ts';
import { objectsIn } from '../manifests/objects.ts';
import { Output, type FileOutput, type PackedObject } from '../manifests/output.ts';
import { readManifests } from '../manifests/read.ts';
import type { ValuesInput } from '../values/layers.ts';
import { mergeLayers } from '../values/merge.ts';
import { loadSchemaCheck } from '../values/schema.ts';
import type { TaskHost } from '../worker/main.ts';
import { PLAIN_MARK, substituteIn, withoutNewlines } from './object.ts';
import { SubstitutionError } from './parse.ts';
import { Substitution } from './substitution.ts';

/** js-yaml offers an implicit type only the scalars that have no quotes. */
const MARKING_SCHEMA = KUBECTL_SCHEMA.extend({
  implicit: [
    new Type('!plain', {
      kind: 'scalar',
      resolve: (text: string | null) => text?.includes('$') ?? false,
      construct: (text: string) => PLAIN_MARK + text,
    }),
  ],
});

export interface SubstituteTask extends ValuesInput {
  /** The plain manifests, if there is no step before. */
  files: SourceFile[];
  previous: readonly FileOutput[];
  allowMissing: boolean | undefined;
  /** The secret texts that earlier steps or sources may have put into the objects, if a substitution changes them. */
  secrets: string[];
}

/** The worker task that substitutes variables in objects. */
export async function prepareSubstitute(
  { files, previous, layers, schemas, allowMissing, secrets }: SubstituteTask,
  host: TaskHost,
): Promise<() => { files: FileOutput[]; secretTexts: string[] }> {
  const checks = await Promise.all(schemas.map(loadSchemaCheck));
  return () => {
    const values = mergeLayers(layers);
    for (const check of checks) check(values, host.onFile);
    if (canonicalJson(values).length > MAX_VALUES_LENGTH) throw valuesTooLarge();
    const texts = Object.entries(values).map(
      ([name, value]) => [name, typeof value === 'string' ? value : canonicalJson(value)] as const,
    );
    const secretNames = new Set(Object.keys(mergeLayers(layers.filter(({ isSecret }) => isSecret))));
    const variables = withoutNewlines(new Map(texts));
    const substitution = new Substitution(variables, { allowMissing, secretNames, secrets });

    const output = new Output();
    const isMarked = files.length > 0;
    const substituted = (packed: PackedObject): PackedObject[] => {
      const { json, origin } = packed;
      if (!json.includes('$')) return [packed];
      const object = substituteIn(JSON.parse(json) as KubeObject, substitution, { origin, isMarked });
      try {
        return objectsIn(object, origin).map((checked) => ({ ...packed, json: JSON.stringify(checked) }));
      } catch (error) {
        throw error instanceof Failure ? masked(error, substitution.secretTexts) : error;
      }
    };
    for (const file of isMarked ? readManifests(files, host.onFile, MARKING_SCHEMA) : previous) {
      host.onFile(file.path);
      output.add({ ...file, objects: file.objects?.flatMap(substituted) });
    }
    const secretTexts = [...substitution.secretTexts, ...afterSubstitution(secrets, variables)];
    return { files: output.files, secretTexts: secretTexts.filter((text) => text.trim() !== '') };
  };
}

/** A failed task returns no secret texts, so nothing else could mask those that it has made. */
function masked({ details }: Failure, secrets: ReadonlySet<string>): Failure {
  const longestFirst = [...secrets].filter(Boolean).sort((a, b) => b.length - a.length);
  const spellings = longestFirst.flatMap((text) => [text, JSON.stringify(text).slice(1, -1)]);
  const cause = spellings.reduce((text, secret) => text.replaceAll(secret, '\0'), details.cause);
  return new Failure({ ...details, cause: cause.replaceAll('\0', '[redacted]') });
}

/** The password `pa$$word` is deployed as `pa$word`, which must be masked too. */
function afterSubstitution(secrets: readonly string[], variables: ReadonlyMap<string, string>): string[] {
  const substitution = new Substitution(variables, { allowMissing: true });
  return secrets.flatMap((text) => {
    try {
      return substitution.apply(text);
    } catch (error) {
      if (error instanceof SubstitutionError && error.reason !== 'TooLarge') return [];
      throw error instanceof SubstitutionError ? tooLarge(undefined, error.message, error.hint) : error;
    }
  });
}
