import { describe, expect, test } from 'vitest';
import { failureOf, HEAD, outcomeOf, render } from './rig.ts';

const values = { s: 'x', n: 1, map: {}, holes: [null] };

describe('a mistake on line 6', () => {
  test.each([
    ['{{ values.image.tag }}', 'values.image.tag is missing'],
    ['"a{{ values["a-b"][values.s] }}"', 'values["a-b"][values.s] is missing'],
    ['{{ values.x | upper }}', 'values.x is missing'],
    ['{{ values.x | toYaml }}', 'values.x is missing'],
    ['{{ values.x | safe }}', 'values.x is missing'],
    ['{{ "a" ~ values.x }}', 'values.x is missing'],
    ['{{ 1 + values.x * 2 }}', 'values.x is missing'],
    ['{{ -values.x }}', 'values.x is missing'],
    ['{{ values.x // 2 }}', 'values.x is missing'],
    ['{{ (values.x ** 2) > 1 }}', 'values.x is missing'],
    ['{{ values.s | replace("x", values.y) }}', 'values.y is missing'],
    ['{{ values.x.split(",") }}', 'values.x is missing'],
    ['{{ values.s.concat(values.x) }}', 'an argument is missing'],
    ['{{ range(values.x) }}', 'an argument is missing'],
    ['{{ values.x or values.y }}', 'values.x or values.y is missing'],
    ['{{ {a: values.x} }}', 'one of its items is missing'],
    ['{{ ["a", values.x] | join }}', 'one of its items is missing'],
    ['{{ values.holes[0] | upper }}', 'values.holes[0] is missing'],
    ['{{ values.x | required }}', 'values.x is missing'],
    ['{{ "" | required("set a host") }}', 'set a host'],
    ['{{ fail("no " ~ values.s) }}', 'no x'],
    ['{{ 1 / 0 }}', 'gives no number'],
    ['{{ values.s | int }}', 'values.s | int'],
    ['{{ values.map + 1 }}', 'a list or map is not a number'],
    ['{% for x in values.s %}{% endfor %}', 'only a list or a map'],
    ['{{ values.s | keys }}', 'values.s | keys: a map is needed'],
    ['{{ values.s | nope }}', 'there is no filter named nope'],
    ['{{ [1] | random }}', 'there is no filter named random'],
    ['{{ 1 is nope }}', 'there is no test named nope'],
    ['{{ nope() }}', 'nope(): there is no such macro'],
    ['{{ range }}', 'so add ()'],
    ['{{ "%" | b64decode }}', 'needs base64'],
    ['{{ "a: [" | fromYaml }}', 'invalid YAML'],
    ['{% include "absent.njk" %}', 'there is no file absent.njk'],
    ['{% include "../a.njk" %}', 'outside the source'],
    ['{{ readFile("absent") }}', 'there is no file absent'],
    ['{% from "_empty.njk" import nope %}', "cannot import 'nope'"],
    ['{% nope %}', 'unknown block tag: nope'],
    ['{% endif %}', 'unknown block tag: endif'],
    ['{{ values.s values.n }}', 'expected variable end'],
    ['{{ values.s', 'invalid template'],
    ['a #}', '#} ends no comment'],
    ['{{ "open }}', 'never closed'],
    ['{% if true %}', 'never closed'],
    ['{% for x in [] %}{% if true %}{% endif %}', 'never closed'],
    ['{{ {1: 2} }}', 'keys must be strings'],
    ['{{ .Values.image }}', 'This is Helm syntax'],
    ['a: b: c', 'invalid YAML'],
    ['!!binary {{ values.s }}', 'invalid YAML'],
  ])('%s', async (template, words) => {
    const failure = await failureOf(outcomeOf(`1\nnext: ${template}\nlast: 1`, values, { '_empty.njk': '' }));
    expect(failure).toMatchObject({ stage: 'render', where: 'a.njk:6', terminal: true });
    expect(failure.message).toContain(words);
  });
});

test.each([
  '{{ $labels.instance }}',
  '{{$value | humanize}}',
  '{{ printf "%.2f" $value }}',
  '{{ .CommonLabels.alertname }}',
  '{{ range .Alerts }}',
  '{{instance}}',
  '{{workflow.parameters.x}}',
  '${#list[@]}',
])('%s gets an error that says how to escape it', async (text) => {
  const failure = await failureOf(outcomeOf(`'${text}'`));
  expect(failure).toMatchObject({ where: 'a.njk:5', hint: expect.stringContaining('{% raw %} and {% endraw %}') });
  expect(await outcomeOf(`'{% raw %}${text}{% endraw %}'`)).toBe(text);
});

describe('the line is that of the template, not of its output', () => {
  const before = '{# a\nb #}{% for i in range(9) %}\nk{{ i }}: 1\n{% endfor %}\n{% if false %}\n\n{% endif -%}\n\n';
  const files = {
    '_m.njk': '\n{% macro missing() %}\n{{ values.x }}{% endmacro %}\n{% macro bad() %}\nb: c: d\n{% endmacro %}',
    '_syntax.njk': '\n\n{{ ) }}',
  };

  test.each([
    ['a: b: c', 'a.njk:13'],
    ['{% raw %}\na: 1\n{% endraw %}\n{{ values.x }}', 'a.njk:16'],
    ['{% raw %}\na: 1\n{% endraw %}\na: 2', 'a.njk:16'],
    ['a: {{ [1,\n  values.x | upper] }}', 'a.njk:14'],
    ['{{ "a: 1\\nb: 1\\na: 2" | safe }}\nz: 1', 'a.njk:13'],
    ['---\n\nkind: Half', 'a.njk:15'],
    ['{% import "_m.njk" as m %}{{ m.missing() }}', '_m.njk:3'],
    ['{% import "_m.njk" as m %}a: {{ m.bad() | nindent(2) }}', '_m.njk:5'],
    ['{% import "_m.njk" as m %}{% set x %}{% include "_syntax.njk" %}{% endset %}', '_syntax.njk:3'],
  ])('%j', async (text, where) => {
    expect(await failureOf(render({ ...files, 'a.njk': HEAD + before + text }))).toMatchObject({ where });
  });
});

test.each([
  ['{x: 1, "{{ values.s }}": 2}', 'a key appear twice'],
  ['{x: 1, {{ values.s }}: 2}', 'a key appears twice'],
  ['a{{ values.holes[0] }}', 'a null value'],
])('%s is refused', async (template, words) => {
  expect((await failureOf(outcomeOf(template, values))).message).toContain(words);
});

test('a manifest that is printed as a string is an error', async () => {
  const failure = await failureOf(render({ 'a.njk': '\n{{ values.text }}' }, { values: { text: HEAD } }));
  expect(failure).toMatchObject({ where: 'a.njk:2', hint: expect.stringContaining('| safe') });
});

describe('no error holds a secret value', () => {
  const secret = 'hunter2';
  const failureWith = async (template: string, document: string, schema = '{}'): Promise<string> => {
    const files = { 'a.njk': `${HEAD}out: ${template}`, 'values.schema.json': schema };
    const setting = { valuesFrom: [{ secretRef: { name: 's' } }], referenced: { 'Secret/s': { v: document } } };
    return (await failureOf(render(files, setting))).message;
  };

  test.each([
    '{{ values.p }} {{ values.x }}',
    '{{ values.p }}: b: c',
    '{{ values[values.p] }}',
    '{{ values.p() }}',
    '{{ ("*" ~ values.p) | safe }}',
    '{{ ("!<" ~ values.p ~ " x") | safe }}',
    '{{ ("[" ~ values.p) | fromJson }}',
    '{{ values.p | b64decode }}',
    '{{ values.p | sort }}',
    '{{ [none] | selectattr(values.p) }}',
    '{ {{ values.p }}: 1, {{ values.p }}: 2}',
  ])('%s', async (template) => {
    expect(await failureWith(template, `p: ${secret}`)).not.toContain(secret);
  });

  test.each([`p: *${secret}`, `p: !!int ${secret}`, `p: "${secret}`, secret])('the document %s', async (document) => {
    const message = await failureWith('1', document);
    expect(message).toContain('Secret s, key v:1');
    expect(message).not.toContain(secret);
  });

  test('a value that the schema refuses', async () => {
    const message = await failureWith('1', `p: ${secret}`, '{"properties": {"p": {"enum": ["a"], "pattern": "^a"}}}');
    expect(message).toContain('values.p must be one of "a"');
    expect(message).not.toContain(secret);
  });
});
