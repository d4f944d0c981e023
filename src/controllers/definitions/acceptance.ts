import { appKey } from '../../api/app.ts';
import { instanceStatus, isPredefined, type Instance } from '../../api/definition.ts';
import { Failure, messageOf } from '../../api/failure.ts';
import { isMap, mergeValues, valueAt, type JsonMap } from '../../api/json.ts';
import type { DefinitionSpec } from '../../api/spec/definition.ts';
import { someOf } from '../../api/wording.ts';
import { compileCel } from '../../host/cel.ts';
import { inputOf, invalidInstance, revisionOf, type Input } from './backing.ts';
import { RULES, valuesSchemaOf } from './schema.ts';
import { validatorOf, type Validator } from './validate.ts';

/** A definition's status stores several revisions, and must fit into etcd. */
const MAX_REVISION_BYTES = 256 * 1024;
const MAX_SHOWN = 5;

/** Throws for mistakes in a definition that the API server does not catch. */
export function checkDefinition(spec: DefinitionSpec): void {
  if (Buffer.byteLength(JSON.stringify(revisionOf(spec))) > MAX_REVISION_BYTES) {
    throw invalid('spec.template', 'with the defaults it takes more than 256 KiB', 'Keep the files in a repository.');
  }
  for (const [index, { name, kind, expression }] of (spec.statusFields ?? []).entries()) {
    const where = `spec.statusFields[${index}]`;
    if (Object.hasOwn(instanceStatus.shape, name)) throw invalid(where, `status.${name} is Towline's own`);
    if (kind === 'Secret') throw invalid(where, 'a Secret cannot be shown in a status');
    orInvalid(`${where}.expression`, () => compileCel(expression));
  }
  if (spec.crd !== undefined && spec.allowOverlays && valueAt(spec.schema, 'properties', 'overlays') !== undefined) {
    throw invalid('spec.schema', 'with allowOverlays, no value can be called overlays');
  }
  if (spec.crd === undefined && JSON.stringify(spec.schema ?? {}).includes(`"${RULES}":[`)) {
    throw invalid('spec.schema', `only the API server can enforce ${RULES}`, 'Give the definition a crd.');
  }
  const validate = orInvalid('spec.schema', () => validatorOf(valuesSchemaOf(spec)));
  // Defaults may omit required fields and set fields outside the schema, so only wrong values count.
  const { violations } = validate(mergeValues({}, spec.defaults ?? {}, false), 'defaults');
  const wrong = violations.filter((text) => /^\S+ must (be|match pattern) /.test(text));
  if (wrong.length > 0) throw invalid('spec.defaults', listOf(wrong));
}

/** Throws if a stored instance that fits the schema `before` would not fit `after`. */
export function checkStoredInstances(before: JsonMap, after: JsonMap, instances: Iterable<Instance>): void {
  const [old, next] = [before, after].map(validatorOf);
  const broken = new Map<string, string[]>();
  for (const instance of instances) {
    const [values, path] = isPredefined(instance) ? [instance.spec?.values, 'spec.values'] : [instance.spec, 'spec'];
    const [known, found = []] = [old, next].map((check) => check?.(isMap(values) ? values : {}, path).violations);
    for (const violation of found.filter((text) => !known?.includes(text))) {
      broken.set(violation, [...(broken.get(violation) ?? []), appKey(instance.metadata)]);
    }
  }
  if (broken.size === 0) return;
  const problems = [...broken].map(([violation, keys]) => `${violation} (${someOf(keys.sort(), 2)})`);
  throw new Failure({
    stage: 'spec',
    reason: 'BreakingChange',
    where: 'spec.schema',
    cause: `stored instances would not fit it: ${listOf(problems)}`,
    hint: 'Change those instances first, or set allowBreakingChanges. Until then the earlier definition is served.',
    terminal: true,
  });
}

/** Validates an instance that the API server has not validated, and returns its input. Throws if it is invalid. */
export function checkedInput(instance: Instance, spec: DefinitionSpec, validate: Validator): Input {
  const input = inputOf(instance, spec.schema, spec.allowOverlays);
  try {
    const { values, violations } = validate(input.values, isPredefined(instance) ? 'spec.values' : 'spec');
    if (violations.length > 0) throw new Error(listOf(violations));
    return { ...input, values };
  } catch (error) {
    throw invalidInstance(messageOf(error));
  }
}

function listOf(problems: readonly string[]): string {
  return someOf(problems, MAX_SHOWN, '; ');
}

function orInvalid<T>(where: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw invalid(where, messageOf(error));
  }
}

function invalid(where: string, cause: string, hint?: string): Failure {
  return new Failure({ stage: 'spec', reason: 'InvalidDefinition', where, cause, hint, terminal: true });
}
