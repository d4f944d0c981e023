import { expect, test } from 'vitest';
import { failureOf, HEAD, namesOf, outcomeOf, render, renderer, requestFor } from './rig.ts';

const RUNAWAY =
  '{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% for c in r %}{% endfor %}{% endfor %}{% endfor %}';

test('a runaway template times out, and other Apps render meanwhile', async () => {
  let ended = false;
  const runaway = failureOf(render({ 'a.njk': HEAD, 'loop.njk': RUNAWAY }, { metadata: { name: 'runaway' } }));
  void runaway.finally(() => (ended = true));
  for (let count = 0; count < 20; count++) expect(await outcomeOf('{{ values.count }}', { count })).toBe(count);
  expect(ended).toBe(false);
  expect(await runaway).toMatchObject({ reason: 'RenderTimeout', where: 'loop.njk' });
  expect(await namesOf({ 'a.njk': HEAD }, { metadata: { name: 'runaway' } })).toEqual(['a']);
});

test('an abort ends a render with its reason', async () => {
  const controller = new AbortController();
  const request = await requestFor({ 'a.njk': RUNAWAY }, { metadata: { name: 'aborted' }, signal: controller.signal });
  const aborted = renderer.render(request);
  await outcomeOf('1');
  controller.abort(new Error('a newer commit'));
  await expect(aborted).rejects.toThrow('a newer commit');
  expect(await outcomeOf('2')).toBe(2);
});

test.each([
  ['{{ range(1000000000) | length }}', 'more than 64 MiB of memory'],
  ['{{ "x".repeat(500000000) | length }}', 'more than 64 MiB of memory'],
  ['{% set s = "x".repeat(1000000) %}{% for i in range(99) %}{{ s }}{% endfor %}', 'printed values add up'],
  ['[&a "{{ "x".repeat(1000000) }}"{% for i in range(99) %}, *a{% endfor %}]', 'printed values add up'],
  ['{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}', 'nested too deep'],
  ['{% include "a.njk" %}', 'nested too deep'],
])('%s is stopped, and the next render works', async (template, words) => {
  const failure = await failureOf(outcomeOf(template));
  expect(failure).toMatchObject({ terminal: true, cause: expect.stringContaining(words) });
  expect(failure.where).toMatch(/^a\.njk/);
  expect(await outcomeOf('{{ 1 + 1 }}')).toBe(2);
});

test('very deeply nested tags are refused', async () => {
  const failure = await failureOf(outcomeOf(`{{ ${'('.repeat(50_000)}1 }}`));
  expect(failure.cause).toContain('nested too deep');
});

test('values past the limit are refused', async () => {
  expect(await failureOf(outcomeOf('1', { text: 'x'.repeat(8 * 2 ** 20) }))).toMatchObject({ reason: 'TooLarge' });
});

test.each(['process', 'globalThis', 'constructor', 'range.constructor', '"".constructor', 'values.__proto__'])(
  'a template does not see %s',
  async (expression) => {
    expect(await outcomeOf(`{{ ${expression} is defined }}`)).toBe(false);
  },
);

test('one render leaves nothing for the next', async () => {
  const template = '{% set length = values.list.push(1) %}{{ length }}';
  for (const _ of [1, 2]) expect(await outcomeOf(template, { list: [] })).toBe(1);
  expect(await outcomeOf('{{ [values.list is defined, length is defined] }}')).toEqual([false, false]);
});

test('renders that overlap each get their own values and files', async () => {
  const numbers = Array.from({ length: 30 }, (_, index) => index);
  const outcomes = numbers.map((n) => outcomeOf('[{{ values.n }}, {% include "n.txt" %}]', { n }, { 'n.txt': `${n}` }));
  expect(await Promise.all(outcomes)).toEqual(numbers.map((n) => [n, n]));
});

test('one template may give 5,000 objects', async () => {
  const template =
    '{% for i in range(5000) %}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: "c{{ i }}"}\n{% endfor %}';
  expect(await namesOf({ 'a.njk': template })).toEqual(Array.from({ length: 5000 }, (_, index) => `c${index}`));
});
