import { z } from 'zod';
import { instanceStatus, pluralOf } from './definition.ts';
import { isMap, listAt, valueAt, type JsonMap } from './json.ts';
import type { KubeObject } from './object.ts';

/** Rewrites one node of zod's output into the structural subset of OpenAPI that Kubernetes takes. */
function makeStructural(node: JsonMap): void {
  // A field that takes text or an object can have no type. It keeps the object's fields, and the agent checks the rest.
  const objectForm = listAt(node, 'anyOf').find((form) => valueAt(form, 'type') === 'object');
  if (isMap(objectForm)) {
    node.properties = objectForm.properties;
    node['x-kubernetes-preserve-unknown-fields'] = true;
    delete node.anyOf;
  }
  delete node.propertyNames;
  if (node.additionalProperties === false) delete node.additionalProperties;
  if (isMap(node.additionalProperties) && Object.keys(node.additionalProperties).length === 0) {
    delete node.additionalProperties;
    node['x-kubernetes-preserve-unknown-fields'] = true;
  }
  // Kubernetes takes only one union of types: an integer or a string.
  if (Array.isArray(node.anyOf)) {
    Object.assign(node, ...node.anyOf, { 'x-kubernetes-int-or-string': true });
    delete node.anyOf;
    delete node.type;
  }
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  // A second pattern comes as allOf, whose parts may not repeat the type.
  for (const part of Array.isArray(node.allOf) ? node.allOf.filter(isMap) : []) delete part.type;
  // The agent fills in defaults, so that a stored App holds only what its author wrote.
  if (node.default !== undefined) {
    node.description = `${String(node.description)} Default: ${JSON.stringify(node.default).replaceAll('"', '')}.`;
    delete node.default;
  }
  const children = [node.items, ...Object.values(isMap(node.properties) ? node.properties : {})];
  children.filter(isMap).forEach(makeStructural);
}

export function openApiSchemaOf(schema: z.ZodType): JsonMap {
  const root = JSON.parse(JSON.stringify(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }))) as JsonMap;
  makeStructural(root);
  return root;
}

export interface Kind {
  group: string;
  name: string;
  plural?: string;
  shortNames?: string[];
  scope: 'Namespaced' | 'Cluster';
  /** The first version is the storage version. */
  versions: readonly string[];
  /** The printer columns between Ready and Age. */
  columns: readonly JsonMap[];
  schema: JsonMap;
}

export function textColumn(name: string, jsonPath: string): JsonMap {
  return { name, type: 'string', jsonPath };
}

const READY_COLUMN = textColumn('Ready', '.status.conditions[?(@.type=="Ready")].status');
const AGE_COLUMN = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };
const DESCRIPTION_COLUMN = textColumn('Description', '.status.friendlyDescription');

export function crdOf(kind: Kind): KubeObject {
  const { group, name, shortNames, scope, versions, columns, schema } = kind;
  const plural = pluralOf(kind);
  const hasStatus = valueAt(schema, 'properties', 'status') !== undefined;
  const names = { kind: name, listKind: `${name}List`, plural, singular: name.toLowerCase(), categories: ['towline'] };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope,
      names: { ...names, ...(shortNames && { shortNames }) },
      versions: versions.map((version, index) => ({
        name: version,
        served: true,
        storage: index === 0,
        ...(hasStatus && { subresources: { status: {} } }),
        additionalPrinterColumns: hasStatus
          ? [READY_COLUMN, ...columns, AGE_COLUMN, DESCRIPTION_COLUMN]
          : [...columns, AGE_COLUMN],
        schema: { openAPIV3Schema: schema },
      })),
    },
  };
}

/** An instance's status may have the definition's own fields, and counts as outdated until it is written. */
export function instanceStatusSchema(): JsonMap {
  return {
    ...openApiSchemaOf(instanceStatus.describe('What the agent last saw and did.')),
    'x-kubernetes-preserve-unknown-fields': true,
    default: { observedGeneration: 0 },
  };
}

export const OBJECTS_COLUMN = textColumn('Objects', '.status.componentsReady');
