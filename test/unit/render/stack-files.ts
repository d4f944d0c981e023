import type { JsonMap } from '../../../src/api/json.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { configMap, type Files } from './rig.ts';

export const KEY = 'blog.example.com';

/** The CRD of the kind Blog. `spec` and `version` override its fields. */
export function blogCrd(schema: JsonMap = { type: 'object' }, spec: JsonMap = {}, version: JsonMap = {}): string {
  const openAPIV3Schema = { type: 'object', properties: { spec: schema } };
  return toYaml({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'blogs.example.com' },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Blog', plural: 'blogs' },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema }, ...version }],
      ...spec,
    },
  });
}

/** A stack with the Blog CRD and the directory `app`. */
export function stackFiles(
  hooks: JsonMap = { postCreate: [{ directory: 'app' }] },
  ofCrd: JsonMap = {},
  ofStack: JsonMap = {},
): Files {
  return {
    'stack.yaml': toYaml({ behaviors: { ...ofStack, crds: { [KEY]: { ...ofCrd, hooks } } } }),
    'crds/blog.yaml': blogCrd(),
    'app/a.yaml': configMap('a'),
  };
}
