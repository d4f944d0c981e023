import { pluralOf } from '../../../../api/definition.ts';
import { isMap, listAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import { toYaml } from '../../../../api/yaml.ts';
import type { Hook, StackEngine } from '../../../../render/stack/behaviors.ts';
import { splitDefaults } from '../../../../render/stack/defaults.ts';

export interface NewKind {
  name: string;
  group: string;
  version: string;
}

export function emptyStack(engine: StackEngine | undefined): string {
  const comment = '# For each CRD in crds/, the directories that are rendered for its instances.';
  return `${comment}\nbehaviors:\n${engine ? `  engine: {type: ${engine}}\n` : ''}  crds: {}\n`;
}

export const STARTER_SCHEMA: JsonMap = {
  type: 'object',
  properties: { greeting: { description: 'What the instance says.', type: 'string', default: 'Hello' } },
};

/** A working example of a template directory, and its settings in stack.yaml. */
export function starterFor(type: StackEngine, directory: string): { files: [string, string][]; hook: Partial<Hook> } {
  const configMap = (name: string, greeting: string): string =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  greeting: ${greeting}\n`;
  const files = {
    helm: {
      'Chart.yaml': toYaml({ apiVersion: 'v2', name: directory, version: '0.1.0' }),
      'templates/settings.yaml': configMap('{{ .Release.Name }}-settings', '{{ .Values.greeting | quote }}'),
    },
    kustomize: {
      'kustomization.yaml': 'resources:\n  - settings.yaml\n',
      'settings.yaml': configMap('settings', 'Hello'),
    },
    nunjucks: { 'settings.yaml.njk': configMap('{{ app.name }}-settings', '{{ values.greeting }}') },
  }[type];
  const bindings = [{ from: 'spec.greeting', kind: 'ConfigMap', name: 'settings', to: 'data.greeting' }];
  return {
    files: Object.entries(files),
    hook: { engine: { type }, ...(type === 'kustomize' && { prefixNames: true, bindings }) },
  };
}

export function crdText({ name, group, version }: NewKind, spec: JsonMap): string {
  const plural = pluralOf({ name });
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec } } };
  return toYaml({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: name, plural },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  });
}

export function exampleText({ name, group, version }: NewKind, schema: JsonMap): string {
  const spec = sampleOf(splitDefaults(schema).schema);
  const instance = { apiVersion: `${group}/${version}`, kind: name, metadata: { name: 'example' }, spec };
  return `# towline stack build renders this instance.\n${toYaml(instance)}`;
}

/** Placeholder values for the required fields of a schema. */
function sampleOf(schema: unknown): unknown {
  const [type, [first]] = [valueAt(schema, 'type'), listAt(schema, 'enum')];
  if (first !== undefined) return first;
  if (type === 'integer' || type === 'number') return valueAt(schema, 'minimum') ?? 1;
  if (type === 'boolean') return false;
  if (type === 'array') return [];
  if (type !== 'object' || !isMap(schema)) return 'example';
  const names = listAt(schema, 'required').map(String);
  return Object.fromEntries(names.map((name) => [name, sampleOf(valueAt(schema, 'properties', name))]));
}
