import { expect, test } from 'vitest';
import { valueAt, type JsonMap } from '../../../src/api/json.ts';
import { schemaOfChart } from '../../../src/cli/commands/stack/init/chart-schema.ts';

const ANY = { 'x-kubernetes-preserve-unknown-fields': true };
const TEXT = { type: 'string' };
const definitions = {
  port: { type: 'integer', maximum: 9 },
  tree: { properties: { next: { $ref: '#/definitions/tree' } } },
};

test.each<[string, unknown, JsonMap | undefined, JsonMap]>([
  ['text', 'no', undefined, { ...TEXT, default: 'no' }],
  ['ratio', 0.5, undefined, { type: 'number', default: 0.5 }],
  ['unset', null, undefined, ANY],
  ['empty', {}, undefined, { type: 'object', ...ANY }],
  ['map', { on: false }, undefined, { type: 'object', properties: { on: { type: 'boolean', default: false } } }],
  ['resources', { cpu: 1, limits: null }, undefined, { type: 'object', ...ANY, default: { cpu: 1 } }],
  ['hosts', ['a'], undefined, { type: 'array', items: TEXT, default: ['a'] }],
  ['list', [], undefined, { type: 'array', items: ANY, default: [] }],
  ['asked', '', { ...TEXT, minLength: 1, format: 'uri' }, { ...TEXT, minLength: 1 }],
  ['declared', undefined, { type: ['string', 'null'], default: 'a' }, TEXT],
  ['constant', undefined, { const: 'a', description: 'A.' }, { ...TEXT, enum: ['a'], description: 'A.' }],
  ['size', 1, { oneOf: [TEXT, { type: 'integer' }] }, { 'x-kubernetes-int-or-string': true, default: 1 }],
  ['mixed', true, { type: ['boolean', 'string'] }, { ...ANY, default: true }],
  ['above', 1, { exclusiveMinimum: 0 }, { type: 'integer', minimum: 0, exclusiveMinimum: true, default: 1 }],
  ['port', 8, { allOf: [{ $ref: '#/definitions/port' }] }, { ...definitions.port, default: 8 }],
  ['tree', undefined, { $ref: '#/definitions/tree' }, { type: 'object', properties: { next: ANY } }],
  ['remote', undefined, { $ref: 'https://example.com/a.json' }, ANY],
  [
    'keyed',
    { a: 'b' },
    { additionalProperties: TEXT },
    { type: 'object', additionalProperties: TEXT, default: { a: 'b' } },
  ],
  ['needs', {}, { required: ['a'] }, { type: 'object', required: ['a'], properties: { a: ANY } }],
  ['subchart', { a: {} }, undefined, { type: 'object', ...ANY, properties: { a: { type: 'object', ...ANY } } }],
])('%s', (name, value, declared, expected) => {
  const schema = schemaOfChart({ [name]: value }, { definitions, properties: { [name]: declared ?? {} } }, [
    'subchart',
  ]);
  expect(valueAt(schema, 'properties', name)).toEqual(expected);
});
