import type { App } from '../../api/app.ts';
import { isInstanceOf, type Definition, type Instance } from '../../api/definition.ts';
import type { KubeObject } from '../../api/object.ts';
import { definitionSpec } from '../../api/spec/definition.ts';
import { parseSpec } from '../../api/spec/fields.ts';
import { checkDefinition, checkedInput } from '../../controllers/definitions/acceptance.ts';
import { admit, backingApp, revisionOf } from '../../controllers/definitions/backing.ts';
import { valuesSchemaOf } from '../../controllers/definitions/schema.ts';
import { validatorOf } from '../../controllers/definitions/validate.ts';
import { DEFINITIONS } from '../../kube/resources.ts';

/** The App that the agent would write for the one instance among `objects`. `namespace` is the instance's default. */
export function appOfInstanceAmong(objects: readonly KubeObject[], namespace = 'default'): App {
  const { apiVersion, kind } = DEFINITIONS;
  const definitions = objects.filter((one) => one.apiVersion === apiVersion && one.kind === kind) as Definition[];
  for (const { spec } of definitions) parseSpec(definitionSpec, spec);
  const pairs = definitions.flatMap((definition) =>
    objects.filter((object) => isInstanceOf(definition, object)).map((object) => ({ definition, object })),
  );
  const [pair] = pairs;
  if (pair === undefined || pairs.length > 1) {
    throw new Error(
      `the files must contain one instance with its AppDefinition, not ${pairs.length}. Name each with -f.`,
    );
  }
  const { definition, object } = pair;
  const metadata = { ...object.metadata, namespace: object.metadata.namespace ?? namespace };
  const instance = { ...object, metadata } as Instance;
  checkDefinition(definition.spec);
  const input = checkedInput(instance, definition.spec, validatorOf(valuesSchemaOf(definition.spec)));
  admit(definition, instance, input);
  return backingApp(definition, revisionOf(definition.spec), instance, input);
}
