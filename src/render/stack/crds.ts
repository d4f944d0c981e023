import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../api/json.ts';
import { kindKeyOf, type RenderedObject } from '../../api/object.ts';
import type { StepContext } from '../engine.ts';
import { Output } from '../manifests/output.ts';
import { readPlainFiles } from '../manifests/step.ts';
import { displayPath, joinPath, STACK_FILE } from '../paths.ts';
import { splitDefaults } from './defaults.ts';
import { invalidStack, type StackEntry, type Stack } from './read.ts';

/** kubebuilder writes its CRDs to the second folder. */
const CRD_FOLDERS = ['crds', 'config/crd/bases'];
const CRD_VERSION = 'apiextensions.k8s.io/v1';
/** Towline adds these columns to every definition's kind. */
const OWN_COLUMNS = /^(Ready|Objects|Age|Description)$/i;
const OWN_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];

/** A CRD, converted to the fields of an AppDefinition. The AppDefinition's schema validates them later. */
export interface StackCrd {
  /** The plural and the group. */
  name: string;
  /** The keys by which stack.yaml may refer to this CRD. */
  keys: string[];
  origin: string;
  spec: { crd: JsonMap; schema?: JsonMap; defaults?: unknown };
}

/** Pairs each entry of stack.yaml with its CRD. An entry or a CRD without a match is an error. */
export async function pairWithCrds(context: StepContext, { folder, crds }: Stack): Promise<[StackEntry, StackCrd][]> {
  const listings = CRD_FOLDERS.map((name) =>
    context.workspace.list(folder.source.mount, joinPath(displayPath(folder), name)),
  );
  const files = await readPlainFiles(context, (await Promise.all(listings)).flat());
  const kinds = (await new Output(files).unpack()).objects.map(parseCrd);
  const unlisted = new Set(kinds);
  const pairs = crds.map((listed): [StackEntry, StackCrd] => {
    const [kind, duplicate] = kinds.filter(({ keys }) => keys.includes(listed.key.toLowerCase()));
    if (kind === undefined) {
      const known = kinds.map(({ keys }) => keys[0]).join(', ') || 'none';
      throw invalidStack(listed.where, 'no file in crds/ holds this CRD', `The CRDs there are: ${known}.`);
    }
    if (duplicate !== undefined)
      throw invalidStack(duplicate.origin, `${listed.key} is also defined at ${kind.origin}`);
    if (!unlisted.delete(kind)) throw invalidStack(listed.where, `${kind.name} is listed twice`);
    return [listed, kind];
  });
  const [extra] = unlisted;
  if (extra === undefined) return pairs;
  const hint = `List ${extra.keys[0]} under behaviors.crds, or remove the CRD.`;
  throw invalidStack(extra.origin, `${STACK_FILE} does not say what to render for this CRD`, hint);
}

function parseCrd({ manifest, origin }: RenderedObject): StackCrd {
  const refuse = (cause: string, hint?: string): never => {
    throw invalidStack(origin, cause, hint);
  };
  if (manifest.kind !== 'CustomResourceDefinition') {
    refuse(`${kindKeyOf(manifest)} is not a CRD`, "Move it to a directory that an instance's hooks list.");
  }
  if (manifest.apiVersion !== CRD_VERSION)
    refuse(`the CRD is of ${manifest.apiVersion}`, `Write it as ${CRD_VERSION}.`);
  const text = (...path: string[]): string =>
    textAt(manifest, 'spec', ...path) || refuse(`spec.${path.join('.')} is missing`);
  const [group, kind, plural] = [text('group'), text('names', 'kind'), text('names', 'plural')];
  if (text('scope') !== 'Namespaced') refuse('spec.scope is not Namespaced', 'Each instance lives in a namespace.');

  const versions = listAt(manifest, 'spec', 'versions');
  const [version, ...others] = versions.filter((one) => versions.length === 1 || valueAt(one, 'storage') === true);
  if (version === undefined || others.length > 0) refuse('spec.versions needs exactly one entry with storage: true');
  const columns = listAt(version, 'additionalPrinterColumns')
    .map((column) => (isMap(column) ? column : {}))
    .map(({ name, type, jsonPath }) => ({ name, type, jsonPath }))
    .filter(({ name }) => !OWN_COLUMNS.test(String(name)));
  const crd = {
    apiGroup: group,
    version: valueAt(version, 'name'),
    name: kind,
    plural,
    shortNames: valueAt(manifest, 'spec', 'names', 'shortNames') ?? undefined,
    columns: columns.length > 0 ? columns : undefined,
  };
  const schema = schemaOfSpec(valueAt(version, 'schema', 'openAPIV3Schema'), refuse);
  const singular = textAt(manifest, 'spec', 'names', 'singular') ?? kind;
  const keys = [kind, singular, plural].map((name) => `${name}.${group}`.toLowerCase());
  return { name: `${plural}.${group}`, keys, origin, spec: { crd, ...(schema && splitDefaults(schema)) } };
}

/** An AppDefinition has a schema only for `spec`, so fields and rules outside `spec` are refused. */
function schemaOfSpec(root: unknown, refuse: (cause: string, hint?: string) => never): JsonMap | undefined {
  if (!isMap(root)) return refuse('the version has no schema.openAPIV3Schema');
  const other = Object.keys(isMap(root.properties) ? root.properties : {}).find((name) => !OWN_FIELDS.includes(name));
  if (other !== undefined) refuse(`the schema has the field ${other} beside spec`, 'Move it into spec.');
  if (listAt(root, 'x-kubernetes-validations').length > 0) {
    refuse('the schema has x-kubernetes-validations at its top', 'Move the rules to spec.');
  }
  const spec = valueAt(root, 'properties', 'spec');
  if (spec === undefined || (isMap(spec) && spec.type === 'object')) return spec;
  return refuse('the schema of spec lacks type: object');
}
