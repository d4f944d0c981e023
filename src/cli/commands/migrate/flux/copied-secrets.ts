import { isMap } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { ENCRYPTED, isFluxObject } from './kinds.ts';

/**
 * kustomize's `replacements` and `vars` can copy a Secret's value into a HelmRelease, from where it would reach an App.
 * It is then treated like an encrypted value. `written` gives the text of the folder's files.
 */
export async function withoutCopiedSecrets(
  objects: KubeObject[],
  written: () => Promise<string[]>,
): Promise<KubeObject[]> {
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  const specs = JSON.stringify(objects.filter(isFluxObject).map(({ spec }) => spec));
  const values = objects
    .filter((object) => kindKeyOf(object) === 'Secret')
    .flatMap(({ data, stringData }) => [data, stringData].flatMap((map) => (isMap(map) ? Object.values(map) : [])))
    .filter((value): value is string => typeof value === 'string' && value !== '' && specs.includes(escaped(value)));
  const files = values.length > 0 ? await written() : [];
  if (!files.some((text) => /^(replacements|vars):/m.test(text))) return objects;
  const documents = files.flatMap((text) => text.split(/^---/m)).filter((text) => !/^kind: *["']?Secret\b/m.test(text));
  const copied = values.filter((value) => !documents.some((text) => text.includes(value)));
  const masked = (_key: string, value: unknown): unknown =>
    typeof value === 'string' && copied.some((secret) => value.includes(secret)) ? ENCRYPTED : value;
  return objects.map((one) =>
    isFluxObject(one) && one.spec ? { ...one, spec: JSON.parse(JSON.stringify(one.spec, masked)) as unknown } : one,
  );
}
