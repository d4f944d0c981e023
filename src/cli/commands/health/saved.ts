import { z } from 'zod';
import { APP_API_VERSION } from '../../../api/app.ts';
import type { SourceFile } from '../../../api/files.ts';
import { HEALTH_RULE_KIND, healthRuleSpec, type HealthRule } from '../../../api/health-rule.ts';
import { isMap, textAt } from '../../../api/json.ts';
import { groupOf, type KubeObject } from '../../../api/object.ts';
import { parseYamlDocuments } from '../../../api/yaml.ts';
import { textOf } from '../../../render/source-file.ts';

/** What judging relies on. An object that was cut down to its status may lack a name, and YAML may read one as a number. */
const savedObject = z.looseObject({
  apiVersion: z.string().min(1),
  kind: z.string().min(1),
  metadata: z.preprocess(
    (metadata) =>
      isMap(metadata) ? Object.fromEntries(Object.entries(metadata).filter(([, it]) => it !== null)) : (metadata ?? {}),
    z.looseObject({
      name: z.coerce.string().default(''),
      namespace: z.coerce.string().optional(),
      finalizers: z.array(z.string()).optional(),
      managedFields: z.array(z.looseObject({})).optional(),
    }),
  ),
});

const savedRule = z.object({ metadata: z.object({ name: z.string().min(1) }), spec: healthRuleSpec });

export interface Saved {
  objects: KubeObject[];
  rules: HealthRule[];
}

/** Reads objects as kubectl saves them. It is more lenient than a render, since nothing here is applied. */
export function savedIn(files: readonly SourceFile[]): Saved {
  const saved: Saved = { objects: [], rules: [] };
  const add = (value: unknown, where: string): void => {
    const kind = textAt(value, 'kind') ?? '';
    if (Array.isArray(value)) return value.forEach((item, index) => add(item, `${where}: [${index}]`));
    if (isMap(value) && kind.endsWith('List') && 'items' in value) {
      // The API server leaves the type off the items of a typed list.
      const type = kind === 'List' ? {} : { apiVersion: value.apiVersion, kind: kind.slice(0, -'List'.length) };
      const items = checked(z.object({ items: z.array(z.looseObject({})).nullable() }), value, where).items ?? [];
      return items.forEach((item, index) => add({ ...type, ...item }, `${where}: items[${index}]`));
    }
    const object = checked(savedObject, value, where);
    const isRule = kind === HEALTH_RULE_KIND && groupOf(object.apiVersion) === groupOf(APP_API_VERSION);
    if (!isRule && isMeantAsRule(object)) {
      const [found, wanted] = [`${object.apiVersion} ${kind}`, `${APP_API_VERSION} and the kind ${HEALTH_RULE_KIND}`];
      throw new Error(`${where}: there is no kind ${found}. A rule has the apiVersion ${wanted}`);
    }
    if (isRule) saved.rules.push(checked(savedRule, value, where));
    else saved.objects.push(object);
  };
  for (const file of files) {
    const documents = parseYamlDocuments(textOf(file, 'health'), file.path, { stage: 'health', laterKeyWins: true });
    for (const { value, line } of documents) add(value, `${file.path}:${line}`);
  }
  return saved;
}

/** A rule with a misspelt kind or apiVersion would otherwise be judged as an object, and be called healthy. */
function isMeantAsRule(object: KubeObject): boolean {
  const isOwnGroup = groupOf(object.apiVersion) === groupOf(APP_API_VERSION);
  const isRuleName = /^healthrules?$/i.test(object.kind);
  const hasRuleSpec = ['group', 'ready'].every((field) => textAt(object, 'spec', field) !== undefined);
  return isOwnGroup ? isRuleName || hasRuleSpec : isRuleName && hasRuleSpec;
}

function checked<S extends z.ZodType>(schema: S, value: unknown, where: string): z.output<S> {
  const { data, error } = schema.safeParse(value, {
    error: ({ input }) => (input === undefined ? 'is missing' : undefined),
  });
  if (error === undefined) return data;
  const [issue] = error.issues;
  throw new Error([where, z.core.toDotPath(issue?.path ?? []), issue?.message].filter(Boolean).join(': '));
}
