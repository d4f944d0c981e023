import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { manifestRows } from '../../../src/client/manifest/rows.ts';
import { fuzz } from '../../support/fuzz.ts';

/** Only fields named `hand` were set on purpose. */
const KNOWN: Parameters<typeof manifestRows>[2] = {
  isIntended: (path) => path.includes('hand'),
  hiddenBy: (mask) => (mask === '[redacted#0]' ? '0.5Gi' : undefined),
};

/** The marked rows, as `WANTED | LIVE`. */
function differences(wanted: JsonMap, live: JsonMap): string[] {
  const rows = manifestRows(wanted, live, KNOWN).filter(({ mark }) => mark === 'differs');
  return rows.map((row) => `${row.wanted?.trim() ?? ''} | ${row.live?.trim() ?? ''}`);
}

test.for<[string, JsonMap, JsonMap, string[]]>([
  ['a changed value', { a: { b: 1, c: 2 } }, { a: { b: 1, c: 3 } }, ['c: 2 | c: 3']],
  ['a missing field', { a: { b: 1 } }, {}, ['a: | ', 'b: 1 | ']],
  ['defaults, also first in an item', { l: [{ port: 80 }] }, { l: [{ mode: 1, port: 80 }], status: { a: 1 } }, []],
  ['a field set by hand', {}, { hand: 1 }, [' | hand: 1']],
  ['values that the server drops', { a: false, b: [], c: {}, d: null, e: '' }, { d: 1 }, []],
  [
    'a respelled quantity',
    { resources: { cpu: 0.5 }, a: '1.0' },
    { resources: { cpu: '500m' }, a: '1' },
    ['a: "1.0" | a: "1"'],
  ],
  [
    'a masked quantity',
    { limits: { a: '[redacted#0]', b: '[redacted#0]' }, divisor: 1 },
    { limits: { a: '512Mi', b: '1Gi' }, divisor: '1' },
    ['b: "[redacted]" | b: [redacted]'],
  ],
  ['a sealed value', { a: '[redacted]', b: '[redacted]' }, { a: '1Gi' }, ['b: "[redacted]" | ']],
  [
    'values that the server fills in',
    { clusterIP: '', nodePort: 0, replicas: 0 },
    { clusterIP: '10.0.0.1', nodePort: 30_000, replicas: 1 },
    ['replicas: 0 | replicas: 1'],
  ],
  ['an injected item', { l: [{ name: 'a', v: 1 }] }, { l: [{ name: 'proxy' }, { name: 'a', v: 1 }] }, []],
  ['an added argument', { l: ['a', 'c'] }, { l: ['a', 'b', 'c'] }, [' | - b']],
  ['one line of a file', { f: 'a\nb\nc\n' }, { f: 'a\nB\nc\n' }, ['b | B']],
  ['a changed secret', { a: 'x[redacted#1]' }, { a: 'x[redacted#2]' }, ['a: x[redacted] | a: x[redacted]']],
  [
    'an unknown value in the place of a secret',
    { a: 'x[redacted#1]' },
    { a: 'older' },
    ['a: x[redacted] | a: [redacted]'],
  ],
  ['the same in a file', { f: 'a\nk=[redacted#1]\n' }, { f: 'a\nk=older\n' }, ['k=[redacted] | [redacted]']],
])('%s', ([, wanted, live, expected]) => {
  expect(differences(wanted, live)).toEqual(expected);
});

const { map } = fc.letrec<{ map: JsonMap; value: unknown }>((tie) => ({
  map: fc.dictionary(fc.constantFrom('a', 'name', 'b: c', 'yes'), tie('value'), { minKeys: 1, noNullPrototype: true }),
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(1, '', 'a', 'a\n\n b\n', '$&', null),
    tie('map'),
    fc.array(tie('value'), { maxLength: 3 }),
  ),
}));

fuzz(
  'each side of the rows is the YAML of its object',
  500,
  () => fc.tuple(map, map),
  ([wanted, live]) => {
    const rows = manifestRows(wanted, live, KNOWN);
    const sides = (['wanted', 'live'] as const).map((side) => `${rows.flatMap((row) => row[side] ?? []).join('\n')}\n`);
    expect(sides.map((text) => parseYamlDocuments(text, 'rows')[0]?.value)).toEqual([wanted, live]);
  },
);
