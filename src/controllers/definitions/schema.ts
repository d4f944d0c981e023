import { crdOf, instanceStatusSchema, OBJECTS_COLUMN, openApiSchemaOf } from '../../api/crd.ts';
import type { Definition } from '../../api/definition.ts';
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../api/json.ts';
import { ANNOTATION, fitLabel, LABEL } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { instanceOverlays, type DefinitionSpec } from '../../api/spec/definition.ts';

export const ANY_FIELDS = 'x-kubernetes-preserve-unknown-fields';
export const RULES = 'x-kubernetes-validations';
const MAX_SHOWN_DEFAULT_LENGTH = 80;

/** The schema of an instance's values. It omits `defaults`, or the API server would write them into instances. */
export function valuesSchemaOf({ schema, defaults }: DefinitionSpec): JsonMap {
  return withDefaultsNoted({ type: 'object', ...(schema ?? { [ANY_FIELDS]: true }) }, defaults);
}

function withDefaultsNoted(node: JsonMap, defaults: unknown): JsonMap {
  if (defaults === undefined || defaults === null) return node;
  if (!isMap(defaults)) {
    const shown = JSON.stringify(defaults);
    const description = `${textAt(node, 'description') ?? ''} Default: ${shown}.`.trim();
    return shown.length > MAX_SHOWN_DEFAULT_LENGTH ? node : { ...node, description };
  }
  if (!isMap(node.properties)) return node;
  const properties = Object.fromEntries(
    Object.entries(node.properties).map(([name, child]) => [
      name,
      isMap(child) ? withDefaultsNoted(child, valueAt(defaults, name)) : child,
    ]),
  );
  const isCovered = (name: unknown): boolean =>
    (valueAt(defaults, String(name)) ?? null) !== null && listAt(properties, String(name), 'required').length === 0;
  const required = listAt(node, 'required').filter((name) => !isCovered(name));
  return { ...node, properties, required: required.length > 0 ? required : undefined };
}

/** The versions of the `live` CRD stay served, since instances may be stored in them. */
export function generatedCrd({ metadata, spec }: Definition, live?: KubeObject): KubeObject | undefined {
  if (spec.crd === undefined) return undefined;
  const { apiGroup: group, version, columns = [] } = spec.crd;
  const values = valuesSchemaOf(spec);
  const overlays = spec.allowOverlays && { overlays: openApiSchemaOf(instanceOverlays) };
  // The API server does not validate an absent spec.
  const isRequired = listAt(values, 'required').length + listAt(values, RULES).length > 0;
  const schema = {
    type: 'object',
    description: textAt(values, 'description') ?? `An instance of the AppDefinition ${metadata.name}.`,
    required: isRequired ? ['spec'] : undefined,
    properties: {
      spec: { ...values, ...(overlays && { properties: { ...(values.properties as JsonMap), ...overlays } }) },
      status: instanceStatusSchema(),
    },
  };
  const crd = crdOf({
    ...spec.crd,
    group,
    scope: 'Namespaced',
    versions: [...new Set([version, ...listAt(live, 'spec', 'versions').map((old) => textAt(old, 'name') ?? '')])],
    columns: [OBJECTS_COLUMN, ...columns.map((column) => ({ type: 'string', ...column }))],
    schema: JSON.parse(JSON.stringify(schema)) as JsonMap,
  });
  const labels = { [LABEL.definition]: fitLabel(metadata.name) };
  return { ...crd, metadata: { ...crd.metadata, labels, annotations: { [ANNOTATION.definition]: metadata.name } } };
}

/** The schema of `spec` in the version that a CRD stores. */
export function specSchemaIn(crd: KubeObject | undefined): JsonMap | undefined {
  const schema = valueAt(storedVersionOf(crd), 'schema', 'openAPIV3Schema', 'properties', 'spec');
  return isMap(schema) ? schema : undefined;
}

export function storedVersionOf(crd: KubeObject | undefined): unknown {
  return listAt(crd, 'spec', 'versions').find((version) => valueAt(version, 'storage') === true);
}
