import { openApiSchemaOf } from '../../src/api/crd.ts';
import { definitionStatus, instanceStatus } from '../../src/api/definition.ts';
import { healthRuleSpec } from '../../src/api/health-rule.ts';
import { isMap, listAt, numberAt, textAt, valueAt } from '../../src/api/json.ts';
import { appSpec } from '../../src/api/spec/app.ts';
import { definitionSpec, predefinedSpec } from '../../src/api/spec/definition.ts';
import { appStatus } from '../../src/api/status.ts';

/** docs/fields.md, from the schemas that also give the CRD. */
export function fieldReference(): string {
  const intro = 'Every field, as `kubectl explain` gives it. `npm run generate` writes this page from the schemas.';
  const described = new Map([[JSON.stringify(openApiSchemaOf(appSpec).properties), 'App spec']]);
  const schemas = {
    'App spec': appSpec,
    'App status': appStatus,
    'AppDefinition spec': definitionSpec,
    'AppDefinition status': definitionStatus,
    'PredefinedApp spec': predefinedSpec,
    'Instance status': instanceStatus,
    'HealthRule spec': healthRuleSpec,
  };
  const tables = Object.entries(schemas).map(([name, schema]) =>
    [
      `## ${name}`,
      '',
      '| Field | Type | Meaning |',
      '|---|---|---|',
      ...rowsOf(openApiSchemaOf(schema), '', described),
    ].join('\n'),
  );
  return `${['# Fields', intro, ...tables].join('\n\n')}\n`;
}

/** `described` holds the path at which each set of fields first came, so that it is spelt out once. */
function rowsOf(parent: unknown, prefix: string, described: Map<string, string>): string[] {
  const properties = valueAt(parent, 'properties');
  return Object.entries(isMap(properties) ? properties : {}).flatMap(([name, field]) => {
    const items = valueAt(field, 'items');
    const path = `${prefix}${name}${items === undefined ? '' : '[]'}`;
    const children = JSON.stringify(valueAt(items ?? field, 'properties') ?? {});
    const twin = children === '{}' ? undefined : described.get(children);
    if (twin === undefined) described.set(children, path);
    const most = numberAt(field, 'maxItems');
    const notes = [
      listAt(parent, 'required').includes(name) && 'Required.',
      textAt(field, 'description')?.replace(/[|*<_]/g, '\\$&'),
      most !== undefined && most > 1 && `At most ${most}.`,
      twin !== undefined && `Fields as in \`${twin}\`.`,
    ];
    const type = listAt(items ?? field, 'enum').join(', ') || typeOf(items ?? field);
    const row = `| \`${path}\` | ${type} | ${notes.filter(Boolean).join(' ')} |`;
    return [row, ...(twin === undefined ? rowsOf(items ?? field, `${path}.`, described) : [])];
  });
}

function typeOf(field: unknown): string {
  return textAt(field, 'type') ?? (valueAt(field, 'x-kubernetes-int-or-string') ? 'integer or string' : 'any');
}
