import fc from 'fast-check';
import { expect, test } from 'vitest';
import { slug } from '../../../src/render/nunjucks/slug.ts';
import { failureOf, outcomeOf } from './rig.ts';

// Deployed objects have these names, so none of them may ever change.
test.each([
  ['main', 'main'],
  ['feature/a', 'feature-a-951d42dc'],
  ['Main', 'main-eb814be3'],
  ['', 'x-e3b0c442'],
  ['---', 'x-cb3f91d5'],
  ['\u65e5\u672c\u8a9e', 'x-77710aed'],
  ['42', 'x42-73475cb4'],
  ['Gr\xf6\xdfe \xe4ndern', 'gro-e-andern-0e30593b'],
  ['e\u0301te\u0301', 'ete-b71a8c52'],
  ['a'.repeat(64), 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-ffe054fe'],
])('the slug of %j is %s', async (text, name) => {
  expect(await outcomeOf('{{ values.text | slug }}', { text })).toBe(name);
});

test('any text gives a valid name that fits, stays as it is, and differs from that of another text', () => {
  const text = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 300, size: 'max' }),
    fc.string({ unit: fc.constantFrom('a', 'A', '1', '-', '/', '_', '.', '\n'), maxLength: 70, size: 'max' }),
    fc.string({ unit: fc.constantFrom('a', 'A', '-', '/'), maxLength: 3 }),
  );
  const property = fc.property(text, text, fc.integer({ min: 10, max: 63 }), (one, other, length) => {
    const name = slug(one, length);
    expect(name).toMatch(/^[a-z]([-a-z0-9]*[a-z0-9])?$/);
    expect(name.length).toBeLessThanOrEqual(length);
    expect(slug(name, length)).toBe(name);
    expect(slug(other, length) === name).toBe(other === one);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  ['{{ "a" | slug(9) }}', 'slug needs a length from 10 to 63'],
  ['{{ "a" | slug(64) }}', 'slug needs a length from 10 to 63'],
  ['{{ "a" | slug("long") }}', 'a whole number'],
  ['{{ values.absent | slug }}', 'values.absent is missing'],
])('%s is refused', async (template, message) => {
  expect((await failureOf(outcomeOf(template))).message).toContain(message);
});
