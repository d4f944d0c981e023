import { expect, test } from 'vitest';
import type { ManagedFieldsEntry } from '../../../src/api/object.ts';
import { describeDrift, driftOf } from '../../../src/apply/fields/drift.ts';
import { entry, managed } from './managed.ts';
import { object } from './objects.ts';

const own = (...fields: string[]): ManagedFieldsEntry =>
  entry(
    'towline',
    fields.map((field) => `spec>${field}`),
  );
const by = (manager: string, field: string): ManagedFieldsEntry => entry(manager, [`spec>${field}`]);
const A = 'env>k:{"name":"A"}';
const B = 'env>k:{"name":"B"}';
const item = (member: string): string[] => [`${member}>.`, `${member}>name`, `${member}>value`];
const [a, b] = [
  { name: 'A', value: '1' },
  { name: 'B', value: '2' },
];

test.each<[string, object, object, ManagedFieldsEntry[], string | undefined]>([
  ['a value that the server normalised', { cpu: '1000m' }, { cpu: '1' }, [own('cpu')], undefined],
  ['a default', { x: 1 }, { x: 1, y: 2 }, [own('x')], undefined],
  ['a zero value that the server omits', { x: false }, {}, [own('x')], undefined],
  ["a controller's own field", { x: 1 }, { x: 1, y: 2 }, [own('x'), by('operator', 'y')], undefined],
  ['a value changed and changed back', { x: 1, y: 1 }, { x: 1, y: 1 }, [own('y'), by('kubectl-edit', 'x')], undefined],
  ['a restore that lost the managers', { env: [a], x: 1 }, { env: [{ ...a, more: 1 }], x: 1 }, [], undefined],
  ['an injected list item', { env: [a] }, { env: [b, a] }, [own(...item(A)), by('injector', `${B}>name`)], undefined],
  [
    'a port whose protocol is a default',
    { ports: [{ port: 80 }] },
    { ports: [{ port: 80, protocol: 'TCP' }] },
    [own('ports>k:{"port":80,"protocol":"TCP"}>port')],
    undefined,
  ],
  [
    'a list item changed and changed back',
    { env: [a] },
    { env: [b, a] },
    [own(`${A}>name`), by('kubectl-edit', `${A}>value`)],
    undefined,
  ],
  [
    "a controller's key in an empty map",
    { resources: {} },
    { resources: { cpu: 1 } },
    [own('resources'), by('operator', 'resources>cpu')],
    undefined,
  ],
  ["a controller's item in an empty keyed list", { env: [] }, { env: [b] }, [by('injector', `${B}>name`)], undefined],
  [
    'an empty selector that was narrowed',
    { podSelector: {} },
    { podSelector: { a: '1' } },
    [by('k9s', 'podSelector')],
    'spec.podSelector changed by k9s',
  ],
  [
    'an empty atomic list that was filled',
    { ingress: [] },
    { ingress: [{}] },
    [by('k9s', 'ingress')],
    'spec.ingress changed by k9s',
  ],
  ['a null filled by hand', { x: null }, { x: 1 }, [by('kubectl-edit', 'x')], 'spec.x changed by kubectl-edit'],
  ['a changed value', { x: 1, y: 1 }, { x: 2, y: 1 }, [own('y'), by('operator', 'x')], 'spec.x changed by operator'],
  ['a removed value', { x: 1, y: 1 }, { y: 1 }, [own('y')], 'spec.x removed'],
  [
    'a value added by hand',
    { x: 1 },
    { x: 1, y: 2 },
    [own('x'), by('kubectl-edit', 'y')],
    'spec.y changed by kubectl-edit',
  ],
  [
    'a change in a list item',
    { env: [a] },
    { env: [b, { ...a, value: '9' }] },
    [own(`${A}>name`), by('operator', `${A}>value`)],
    'spec.env[1].value changed by operator',
  ],
  ['a removed list item', { env: [a, b] }, { env: [a] }, [own(...item(A))], 'spec.env removed'],
  [
    'a longer atomic list',
    { args: ['a'], x: 1 },
    { args: ['a', 'b'], x: 1 },
    [own('x'), by('operator', 'args')],
    'spec.args changed by operator',
  ],
  [
    'a key added to an atomic map',
    { selector: { a: '1' }, x: 1 },
    { selector: { a: '1', b: '2' }, x: 1 },
    [own('x'), by('operator', 'selector')],
    'spec.selector changed by operator',
  ],
])('%s', (_, wanted, actual, entries, expected) => {
  const changes = driftOf(
    object('Widget', {}, { spec: wanted }),
    managed(object('Widget', {}, { spec: actual }), ...entries),
    [],
  );
  expect(changes.length === 0 ? undefined : describeDrift(changes)).toBe(expected);
});

test('an unmanaged field has not drifted, whoever changed it', () => {
  const live = managed(object('Widget', {}, { spec: { x: 2, y: 1 } }), own('y'), by('kubectl-edit', 'x'));
  expect(driftOf(object('Widget', {}, { spec: { x: 1, y: 1 } }), live, [['spec', 'x']])).toEqual([]);
});

test('a long list of fields is cut', () => {
  const changes = 'a.b c d e f g h'.split(' ').map((key) => ({ path: ['data', key], managers: ['one', 'two'] }));
  expect(describeDrift(changes)).toBe('data["a.b"], data.c, data.d, data.e, data.f and 2 more changed by one, two');
});
