import fc from 'fast-check';
import { expect, test } from 'vitest';
import { digestOf } from '../../../src/api/json.ts';
import { forEachInSlices } from '../../../src/host/concurrency.ts';
import { digestInSlices, parseInSlices, stringifyInSlices } from '../../../src/host/json-slices.ts';

const key = fc.oneof(fc.string(), fc.constantFrom('0', '9', '10', '__proto__'));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.jsonValue({ maxDepth: 0, stringUnit: 'binary' }),
    fc.constantFrom(undefined, '\\', '"],[{', new Date(0)),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.dictionary(key, tie('value'), { maxKeys: 6 }),
  ),
}));

test('work in slices gives what the same work gives at once', async () => {
  const padding = `${'é,]'.repeat(70_000)}\\`;
  const property = fc.asyncProperty(fc.array(value), value, async (items, other) => {
    const list = [...items, padding, other, [padding, 1], { padding, other }, ...items];
    const map = { other, list, within: { list }, again: list };
    const json = JSON.stringify(map);
    expect(await digestInSlices([items, other])).toBe(digestOf([items, other]));
    expect((await stringifyInSlices(map)).toString() === json).toBe(true);
    expect(JSON.stringify(await parseInSlices(Buffer.from(json))) === json).toBe(true);
  });
  await fc.assert(property, { seed: 11, numRuns: 10 });
});

test.each(['', ',]}', '}]', ']', ',1 2]}', ']}x'])('a long list that ends in "%s" is no JSON', async (end) => {
  await expect(parseInSlices(Buffer.from(`{"items":["${'x'.repeat(300_000)}",1${end}`))).rejects.toThrow(SyntaxError);
});

test('a loop in slices lets other work run before it ends', async () => {
  let hasOtherRun = false;
  setImmediate(() => (hasOtherRun = true));
  function* untilThen(): Generator<void> {
    for (const deadline = Date.now() + 5000; !hasOtherRun && Date.now() < deadline;) yield;
  }
  await forEachInSlices(untilThen(), () => undefined);
  expect(hasOtherRun).toBe(true);
});
