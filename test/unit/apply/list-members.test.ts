import fc from 'fast-check';
import { expect, test } from 'vitest';
import { itemFor, memberFor, namesItem } from '../../../src/apply/fields/list-members.ts';

const scalar = fc.constantFrom(1, 2, '1', 'TCP', 'UDP', null, false);
const keyed = fc.dictionary(fc.constantFrom('name', 'port', 'protocol'), scalar, { noNullPrototype: true });
const item = fc.oneof(keyed, scalar);
const member = fc.oneof(
  keyed.map((keys) => `k:${JSON.stringify(keys)}`),
  item.map((value) => `v:${JSON.stringify(value)}`),
  fc.constantFrom('.', 'f:name'),
);

test('the indexes find what a search from the start finds', () => {
  const property = fc.property(fc.uniqueArray(member), fc.array(item), (members, list) => {
    const set = Object.fromEntries(members.map((name) => [name, {}]));
    for (const one of list) expect(memberFor(set, one)).toBe(members.find((name) => namesItem(name, one)));
    for (const name of members) expect(itemFor(name, list) ?? -1).toBe(list.findIndex((one) => namesItem(name, one)));
  });
  fc.assert(property, { seed: 11, numRuns: 300 });
});
