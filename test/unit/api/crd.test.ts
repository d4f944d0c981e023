import { expect, test } from 'vitest';
import { appCrd } from '../../../scripts/generate/crds.ts';
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../../src/api/json.ts';

const version = valueAt(appCrd(), 'spec', 'versions', '0');

/** Every node of a schema by its path, as in `.spec.fetch[].git`. */
function nodesOf(node: unknown, path: string): [string, JsonMap][] {
  if (!isMap(node)) return [];
  const fields = Object.entries(isMap(node.properties) ? node.properties : {});
  return [
    [path, node],
    ...nodesOf(node.items, `${path}[]`),
    ...fields.flatMap(([name, child]) => nodesOf(child, `${path}.${name}`)),
  ];
}

const nodes = new Map(nodesOf(valueAt(version, 'schema', 'openAPIV3Schema'), ''));
const pathsWhere = (wrong: (node: JsonMap, path: string) => boolean): string[] =>
  [...nodes].filter(([path, node]) => wrong(node, path)).map(([path]) => path);

test('kubectl explain has a sentence for every field, with its default', () => {
  const described = (node: JsonMap): boolean => /^(?!undefined).{6,}\.$/.test(textAt(node, 'description') ?? '');
  expect(pathsWhere((node, path) => !path.endsWith('[]') && !described(node))).toEqual([]);
  expect(nodes.get('.spec.deploy[].kapp.timeout')?.description).toMatch(/ Default: 5m\.$/);
});

test('the schema is structural, sets no defaults, and keeps unknown fields only in values', () => {
  const banned = ['$ref', 'anyOf', 'default', 'propertyNames'];
  // Two fields take either of two types, and so can name neither.
  const hasTwoTypes = (path: string): boolean => /\.(pruneLimit|imageTag\.semver)$/.test(path);
  expect(pathsWhere((node, path) => (node.type === undefined) !== hasTwoTypes(path))).toEqual([]);
  expect(pathsWhere((node) => banned.some((key) => key in node))).toEqual([]);
  expect(nodes.get('.spec.deploy[].apply.pruneLimit')).toHaveProperty('x-kubernetes-int-or-string', true);
  expect(pathsWhere((node) => 'properties' in node && 'additionalProperties' in node)).toEqual([]);
  expect(pathsWhere((node, path) => 'x-kubernetes-preserve-unknown-fields' in node && !hasTwoTypes(path))).toEqual([
    '.spec.values',
  ]);
});

test('every list in the spec has a limit', () => {
  expect(pathsWhere((node, path) => path.startsWith('.spec') && node.type === 'array' && !node.maxItems)).toEqual([]);
});

test.each([
  ['.spec', 'serviceAccountName'],
  ['.spec.syncPeriod', "duration('1s')"],
  ['.spec.fetch[]', 'self.git'],
  ['.spec.valuesFrom[].secretRef', 'targetPath'],
])('the API server gets the rule on %s', (path, part) => {
  expect(textAt(nodes.get(path), 'x-kubernetes-validations', '0', 'rule')).toContain(part);
});

test('the columns show fields that exist', () => {
  const paths = listAt(version, 'additionalPrinterColumns').map(
    (column) => textAt(column, 'jsonPath')?.replace(/\[.*\]/, '[]') ?? '',
  );
  expect(paths.filter((path) => !nodes.has(path))).toEqual(['.metadata.creationTimestamp']);
});
