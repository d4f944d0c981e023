import { readFileSync } from 'node:fs';
import { listAt } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import { parseYamlDocuments } from '../api/yaml.ts';
import { packagePath } from './package.ts';

export const SYSTEM_NAMESPACE = 'towline-system';

/** The objects in a YAML file of this package. */
export function bundledObjects(file: string): KubeObject[] {
  return parseYamlDocuments(readFileSync(packagePath(file), 'utf8'), file).map(({ value }) => value as KubeObject);
}

/** The objects of `deploy/`, in an order in which they can be applied. */
export function installManifests({
  image,
  namespace = SYSTEM_NAMESPACE,
}: { image?: string; namespace?: string } = {}): KubeObject[] {
  const [kustomization] = bundledObjects('deploy/kustomization.yaml');
  const objects = listAt(kustomization, 'resources').flatMap((file) => bundledObjects(`deploy/${String(file)}`));
  for (const object of objects) {
    if (namespace !== SYSTEM_NAMESPACE) moveInto(namespace, object);
    if (image === undefined) continue;
    for (const container of listAt(object, 'spec', 'template', 'spec', 'containers')) {
      Object.assign(container as object, { image });
    }
  }
  return objects;
}

function moveInto(namespace: string, object: KubeObject): void {
  // Drops our Pod Security labels, which would also restrict the pods that are already in that namespace.
  if (object.kind === 'Namespace') object.metadata = { name: namespace };
  if (object.metadata.namespace !== undefined) object.metadata.namespace = namespace;
  for (const subject of listAt(object, 'subjects')) Object.assign(subject as object, { namespace });
}
