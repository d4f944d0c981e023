import { describeObject, idOf, type KubeObject } from '../../api/object.ts';
import { toYaml } from '../../api/yaml.ts';
import { dataWithoutCredentials } from '../../apply/redact/credentials.ts';
import { oneLine } from './terminal.ts';

export type Format = 'yaml' | 'json';

/** Manifests that are to be applied, and so are left as they are. */
export function formatObjects(items: readonly KubeObject[], format: Format = 'yaml'): string {
  if (format === 'yaml') return items.map(toYaml).join('---\n');
  return formatManifest({ apiVersion: 'v1', kind: 'List', items }, format);
}

/** Data for a reader, with the credentials in its URLs masked. */
export function formatObject(object: unknown, format: Format): string {
  return formatManifest(dataWithoutCredentials(object), format);
}

/** One manifest that is to be applied, and so is left as it is. */
export function formatManifest(object: unknown, format: Format): string {
  if (format === 'yaml') return toYaml(object);
  const json = JSON.stringify(object, null, 2);
  // JSON leaves these control characters as they are, and a terminal would obey them.
  return `${json.replace(/[\u007f-\u009f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`)}\n`;
}

export function withoutManagedFields(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}

/** Such as `Deployment team-a/shop`. */
export function nameOf(object: KubeObject): string {
  return oneLine(describeObject(idOf(object)));
}
