import { describe, expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { describeVarying, isSameRender, withoutVarying } from '../../../src/render/differences.ts';
import type { Rendered } from '../../../src/render/renderer.ts';
import { chart, HELMS } from './engines.ts';
import { HEAD, render, requestFor, type Files } from './rig.ts';

interface Version {
  /** A pipeline, whose result becomes the field `out`. */
  out: string;
  files?: Files;
  values?: JsonMap;
}

const filesOf = ({ out, files }: Version): Files =>
  chart({ 'templates/a.yaml': `${HEAD}out: {{ ${out} | quote }}\n`, 'values.yaml': 'a: one', ...files });

const COSMETIC: Files = {
  'README.md': 'Now with more words',
  'templates/NOTES.txt': 'Thanks',
  'templates/_helpers.tpl': '{{/* randAlphaNum 5 */}}',
  'values.yaml': '# The first.\na: one',
};
const UNUSED = { values: { unused: 1 }, files: { 'Chart.yaml': 'apiVersion: v2\nname: c\nversion: 2.0.0' } };
const CHANGED = { values: { a: 'two' } };
const CHECKSUM: Files = {
  'templates/b.yaml': `${HEAD}  annotations:\n    sum: x{{ include (print .Template.BasePath "/a.yaml") . | sha256sum }}`,
};
const CERT = '(genSignedCert .Values.a nil (list .Values.a) 1 (genCA "ca" 1)).Cert';
const OPTIONAL = '.Values.password | default (randAlphaNum 8)';
const EXPLICIT = { values: { password: 'Ab3dEf7h' } };
const TPL = { values: { text: '{{ .Values.a }}{{ randAlphaNum 8 }}' } };
/** Stubs cannot stand in for a certificate that is parsed. */
const PARSED = '$ca := genCA "ca" 1 }}{{ (buildCustomCert (b64enc $ca.Cert) (b64enc $ca.Key)).Cert';

type Row = [name: string, before: Version, change: Partial<Version>];

const SAME: Row[] = [
  ...['randAlphaNum 20', 'uuidv4', 'now', 'now.Unix', 'date "2006-01-02" now', '(genCA "ca" 1).Key'].map((out): Row => [
    `${out}, with new docs and comments`,
    { out },
    { files: COSMETIC },
  ]),
  ...['randAlphaNum 20', '20 | randAlphaNum | b64enc', 'randInt 0 99999', 'htpasswd "me" .Values.a', CERT].map(
    (out): Row => [`${out}, with an unused value and a new version`, { out }, UNUSED],
  ),
  ['a new comment in the template', { out: 'randBytes 9' }, { out: '"" }}{{/* Why. */}}{{ randBytes 9' }],
  ['a checksum of a password', { out: 'randAlphaNum 20 | b64enc', files: CHECKSUM }, { values: UNUSED.values }],
  ['a random call in a value', { out: 'tpl .Values.text .', ...TPL }, { files: COSMETIC }],
  ['a date, beside a call that never runs', { out: 'date "2006" now', values: { text: '{{ now }}' } }, {}],
  ['a chart that refuses stubs, with no change', { out: PARSED }, {}],
];

const DIFFERENT: Row[] = [
  ['a value beside a random part', { out: 'print .Values.a (randAlphaNum 20)' }, CHANGED],
  ['the same in base64', { out: 'printf "%s:%s@db" (randAlphaNum 20) .Values.a | b64enc' }, CHANGED],
  ['a value that is hashed with a random part', { out: 'print .Values.a uuidv4 | sha256sum' }, CHANGED],
  ['the input of htpasswd', { out: 'htpasswd "me" .Values.a' }, CHANGED],
  ['the piped input of bcrypt', { out: '.Values.a | bcrypt' }, CHANGED],
  ['the input of genSignedCert', { out: CERT }, CHANGED],
  ['the length of a password', { out: 'randAlphaNum 20' }, { out: 'randAlphaNum 32' }],
  ['the alphabet of a password', { out: 'randAlphaNum 20' }, { out: 'randAlpha 20' }],
  ['a password that becomes explicit', { out: OPTIONAL }, EXPLICIT],
  ['a password that becomes random', { out: OPTIONAL, ...EXPLICIT }, { values: {} }],
  ['a chart that had no random call', { out: '"Ab3dEf7h"' }, { out: 'randAlphaNum 8' }],
  [
    'a value beside a random call in a value',
    { out: 'tpl .Values.text .', ...TPL },
    { files: { 'values.yaml': 'a: 2' } },
  ],
  ['any value of a chart that refuses stubs', { out: PARSED }, CHANGED],
];

describe.each(HELMS)('%s', (_, helm) => {
  /** Through JSON, as the agent stores it. */
  const renderOf = async (version: Version): Promise<Rendered> =>
    JSON.parse(
      JSON.stringify(await helm.render(await requestFor(filesOf(version), { values: version.values }))),
    ) as Rendered;
  /** Many rows start from the same chart. */
  const known = new Map<string, Rendered>();
  const firstRenderOf = async (version: Version): Promise<Rendered> => {
    const rendered = known.get(JSON.stringify(version)) ?? (await renderOf(version));
    known.set(JSON.stringify(version), rendered);
    return rendered;
  };

  test.for(SAME)('the same render: %s', async ([, version, change]) => {
    const [before, after] = [await firstRenderOf(version), await renderOf({ ...version, ...change })];
    expect(after.varying).toContainEqual({ index: 0, path: ['out'] });
    expect(isSameRender(before, after)).toBe(true);
    expect(isSameRender({ objects: before.objects }, after)).toBe(true);
    expect(withoutVarying(after)).toEqual(withoutVarying(before));
  });

  test.for(DIFFERENT)('another render: %s', async ([, version, change]) => {
    expect(isSameRender(await firstRenderOf(version), await renderOf({ ...version, ...change }))).toBe(false);
  });
});

test('a password that is read back leaves the render the same, while another field stays random', async () => {
  const files = chart({ 'templates/a.yaml': `${HEAD}kept: x{{ ${OPTIONAL} }}\nout: {{ uuidv4 }}` });
  const before = await render(files);
  const password = String(before.objects[0]?.manifest.kept).slice(1);
  expect(isSameRender(before, await render(files, { values: { password } }))).toBe(true);
});

test('a render that was stored without digests still differs in its other fields', async () => {
  const files = chart({ 'templates/a.yaml': `${HEAD}a: {{ .Values.a }}\nout: {{ uuidv4 }}` });
  const { objects } = await render(files, { values: { a: 1 } });
  expect(isSameRender({ objects }, await render(files, { values: { a: 2 } }))).toBe(false);
});

test('a call that is only text, for another program to run, does not vary', async () => {
  const text = '{{ htpasswd .user .password }}';
  const rendered = await render(filesOf({ out: `print .Values.text \`${text}\`` }), { values: { text } });
  expect(rendered.varying).toEqual([]);
  expect(withoutVarying(rendered)).toEqual([expect.objectContaining({ out: text + text })]);
});

test('withoutVarying blanks a copy, and the warning names the field', async () => {
  const rendered = await render(chart({ 'templates/a.yaml': `${HEAD}data: {a.b: x{{ randAlphaNum 20 }}, c: d}` }));
  expect(withoutVarying(rendered)[0]?.data).toEqual({ 'a.b': '', c: 'd' });
  expect(rendered.objects[0]?.manifest.data).toEqual({ 'a.b': expect.stringMatching(/^x\w{20}$/), c: 'd' });
  expect(describeVarying(rendered)).toContain('ConfigMap a data.a.b, so each new release changes these');
});
