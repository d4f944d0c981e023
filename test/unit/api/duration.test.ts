import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDuration } from '../../../src/api/duration.ts';
import { SEEDED } from '../apply/objects.ts';

test.each([
  ['30s', 30_000],
  ['5m', 300_000],
  ['5ms', 5],
  ['1.5h', 5_400_000],
  ['2000us1000µs1000000ns', 4],
])('%s is %d ms', (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each(['', '30', '1d', '-1s', '1 s', '1S', '1s\n', '1e3s'])('%j is refused', (text) => {
  expect(() => parseDuration(text)).toThrow('is not a duration');
});

test('terms add up', () => {
  fc.assert(
    fc.property(fc.nat(99), fc.nat(99), fc.nat(99), fc.nat(999), (h, m, s, ms) => {
      expect(parseDuration(`${h}h${m}m${s}s${ms}ms`)).toBe(((h * 60 + m) * 60 + s) * 1000 + ms);
    }),
    SEEDED,
  );
});
