// Checks Towline's own objects as the API server and the agent would. Each function throws a Failure for a mistake.
import { APP_API_VERSION, type App } from '../../../../api/app.ts';
import { PREDEFINED_KIND, type Definition, type Instance } from '../../../../api/definition.ts';
import { Failure } from '../../../../api/failure.ts';
import { HEALTH_RULE_KIND, healthRuleSpec } from '../../../../api/health-rule.ts';
import { isMap } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { appSpec, parseAppSpec, type AppSpec } from '../../../../api/spec/app.ts';
import { definitionSpec, predefinedSpec } from '../../../../api/spec/definition.ts';
import { namespaceName, objectName, parseSpec } from '../../../../api/spec/fields.ts';
import { SERVER_METADATA } from '../../../../apply/plan/normalise.ts';
import type { Validator } from '../../../../controllers/definitions/validate.ts';

const SPECS = new Map(
  Object.entries({
    App: appSpec,
    AppDefinition: definitionSpec,
    [PREDEFINED_KIND]: predefinedSpec,
    [HEALTH_RULE_KIND]: healthRuleSpec,
  }),
);
const FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];
const METADATA = [
  ...SERVER_METADATA,
  'name',
  'generateName',
  'namespace',
  'labels',
  'annotations',
  'finalizers',
  'ownerReferences',
];
/** These hold the user's own data, in which a null has a meaning. */
const FREE_FORM = ['values', 'defaults', 'schema'];

const validators = new WeakMap<Definition, Validator>();

/** For any object of Towline's API group. Returns its spec, with defaults. */
export function checkedSpecOf(object: KubeObject): unknown {
  const { apiVersion, kind } = object;
  const schema = SPECS.get(kind);
  if (schema === undefined) throw invalidAt('kind', `Towline has no kind ${kind}`);
  if (apiVersion !== APP_API_VERSION) throw invalidAt('apiVersion', `must be ${APP_API_VERSION}`);
  checkOutsideSpec(object);
  return parseSpec(schema, withoutNulls(object.spec));
}

/** Whether an object of another group is one of Towline's with a misspelt `apiVersion`. */
export function isMeantForTowline({ apiVersion, kind }: KubeObject): boolean {
  return SPECS.has(kind) && /^towline\b/i.test(apiVersion);
}

function checkOutsideSpec(object: KubeObject): void {
  const { metadata } = object;
  const [unknown] = [
    ...Object.keys(object).filter((field) => !FIELDS.includes(field)),
    ...Object.keys(metadata).flatMap((field) => (METADATA.includes(field) ? [] : `metadata.${field}`)),
  ];
  if (unknown !== undefined) throw invalidAt(unknown, 'there is no such field');
  if (!objectName.safeParse(metadata.name).success)
    throw invalidAt('metadata.name', 'must be lower-case letters, digits, - and .');
  if (!namespaceName.optional().safeParse(metadata.namespace).success) {
    throw invalidAt('metadata.namespace', 'must be at most 63 lower-case letters, digits and -');
  }
}

export async function checkedDefinition(object: KubeObject): Promise<Definition> {
  const definition = { ...object, spec: checkedSpecOf(object) } as Definition;
  (await import('../../../../controllers/definitions/acceptance.ts')).checkDefinition(definition.spec);
  return definition;
}

/** The App that the agent would write for an instance. */
export async function backingOf(definition: Definition, object: KubeObject): Promise<{ manifest: App; spec: AppSpec }> {
  const [{ checkedInput }, { admit, backingApp, revisionOf }, { valuesSchemaOf }, { validatorOf }] = await Promise.all([
    import('../../../../controllers/definitions/acceptance.ts'),
    import('../../../../controllers/definitions/backing.ts'),
    import('../../../../controllers/definitions/schema.ts'),
    import('../../../../controllers/definitions/validate.ts'),
  ]);
  if (object.apiVersion === APP_API_VERSION) checkedSpecOf(object);
  else checkOutsideSpec(object);
  const validate = validators.get(definition) ?? validatorOf(valuesSchemaOf(definition.spec));
  validators.set(definition, validate);
  const instance = object as Instance;
  const input = checkedInput(instance, definition.spec, validate);
  admit(definition, instance, input);
  const manifest = backingApp(definition, revisionOf(definition.spec), instance, input);
  return { manifest, spec: parseAppSpec(manifest.spec) };
}

/** The API server drops a null for which the schema has no place. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isMap(value)) return value;
  const set = Object.entries(value).filter(([, inner]) => inner !== null);
  return Object.fromEntries(set.map(([key, inner]) => [key, FREE_FORM.includes(key) ? inner : withoutNulls(inner)]));
}

function invalidAt(where: string, cause: string): Failure {
  return new Failure({ stage: 'spec', reason: 'InvalidSpec', where, cause, terminal: true });
}
