import { expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { catalogueValuesOf } from '../../../src/client/view/catalogue-values.ts';

const text = { type: 'string' };
const objectOf = (properties: JsonMap, ...required: string[]): JsonMap => ({ type: 'object', properties, required });

interface Case {
  schema?: JsonMap;
  defaults?: JsonMap;
  values?: JsonMap;
}

test.each<[string, Case, string[]]>([
  [
    'a required object, with and without required fields',
    { schema: objectOf({ db: objectOf({ host: text, user: text }, 'host'), tls: objectOf({}) }, 'db', 'tls') },
    ['db: object required', 'db.host: string required', 'db.user: string', 'tls: object required'],
  ],
  [
    'an array of objects',
    {
      schema: objectOf({ ports: { type: 'array', minItems: 1, items: objectOf({ name: text }, 'name') } }),
      defaults: { ports: [{ name: 'web' }] },
    },
    ['ports: array of object (at least 1 item) = [{"name":"web"}]', 'ports[].name: string required'],
  ],
  [
    'a map of objects, and limits on items',
    {
      schema: objectOf({
        users: { type: 'object', additionalProperties: objectOf({ role: { enum: ['a', 'b'] } }) },
        hosts: { type: 'array', items: { ...text, pattern: '^a', maxLength: 9 } },
      }),
      defaults: { users: { ann: {} } },
    },
    [
      'users: map of object = {"ann":{}}',
      'users.*.role: "a" | "b"',
      'hosts: array of string',
      'hosts[]: string (length at most 9, matches ^a)',
    ],
  ],
  [
    'minimum, maximum and rules',
    {
      schema: objectOf({
        size: { type: 'integer', minimum: 0, maximum: 10, exclusiveMaximum: true },
        port: { 'x-kubernetes-int-or-string': true, 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] },
      }),
    },
    ['size: integer (at least 0, below 10)', 'port: integer or string (self == oldSelf)'],
  ],
  [
    "the template's values under defaults, and those under the schema's",
    {
      schema: objectOf({ a: text, b: text, c: { ...text, default: 'schema' }, image: objectOf({ tag: text }) }),
      values: { a: 'template', b: 'template', image: { tag: 'v1' }, internal: true },
      defaults: { b: 'defaults', c: 'defaults' },
    },
    [
      'a: string = "template"',
      'b: string = "defaults"',
      'c: string = "schema"',
      'image: object',
      'image.tag: string = "v1"',
    ],
  ],
  [
    "only defaults and a schema's default make a required value optional, as for the API server",
    {
      schema: objectOf({ a: text, b: text, c: { ...text, default: '' } }, 'a', 'b', 'c'),
      values: { a: 'x' },
      defaults: { b: 'x' },
    },
    ['a: string required = "x"', 'b: string = "x"', 'c: string = ""'],
  ],
  [
    'no schema',
    { values: { image: { tag: 'v1' } }, defaults: { debug: false } },
    ['image: object', 'image.tag: any = "v1"', 'debug: any = false'],
  ],
])('the catalogue shows %s', (_, { schema, defaults, values }, expected) => {
  const rows = catalogueValuesOf({ schema, defaults, template: { spec: { fetch: [], values } } });
  const lines = rows.map(({ path, type, constraints, required, default: value }) =>
    [
      `${path}: ${type}`,
      constraints.length > 0 && `(${constraints.join(', ')})`,
      required && 'required',
      value && `= ${value}`,
    ]
      .filter(Boolean)
      .join(' '),
  );
  expect(lines).toEqual(expected);
});
