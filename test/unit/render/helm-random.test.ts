import { describe, expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import { describeVarying, isSameRender, withoutVarying } from '../../../src/render/differences.ts';
import type { Rendered, Renderer } from '../../../src/render/renderer.ts';
import { loopbackCertificate } from '../../support/certificate.ts';
import { chart, HELMS } from './engines.ts';
import { HEAD, render, requestFor, type Files } from './rig.ts';

interface Version {
  /** A pipeline, whose result becomes the field `out`. Several give an object each. */
  out: string | string[];
  files?: Files;
  values?: JsonMap;
}

function filesOf({ out, files }: Version): Files {
  const documents = [out].flat().map((pipeline) => `${HEAD}out: {{ ${pipeline} | quote }}\n`);
  return chart({ 'templates/a.yaml': documents.join('---\n'), 'values.yaml': 'a: one', ...files });
}

/** Through JSON, as the agent stores it. */
async function renderOf(version: Version, helm: Renderer): Promise<Rendered> {
  const rendered = await helm.render(await requestFor(filesOf(version), { values: version.values }));
  return JSON.parse(JSON.stringify(rendered)) as Rendered;
}

async function expectSame(before: Rendered, after: Rendered): Promise<void> {
  expect(await isSameRender(before, after)).toBe(true);
  expect(await isSameRender({ objects: before.objects }, after)).toBe(true);
  expect(withoutVarying(after)).toEqual(withoutVarying(before));
}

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
/** The stub of this function gives what the chart refuses. */
const CHECKED = '$b := randBytes 9 }}{{ if ne (len $b) 12 }}{{ fail "wrong" }}{{ end }}{{ $b';
const PARSED = '$ca := genCA "ca" 1 }}{{ (buildCustomCert (b64enc $ca.Cert) (b64enc $ca.Key)).Cert';

/** Pipelines with a random result, and whether `.Values.a` goes into it. */
const PIPELINES: Record<string, boolean> = {
  'randAlphaNum 20': false,
  '20 | randAlphaNum | b64enc': false,
  'randBytes 9': false,
  'randInt 0 999999999': false,
  uuidv4: false,
  now: false,
  'now.Unix': false,
  'date "2006-01-02" now': false,
  '(genCA "ca" 1).Key': false,
  'print .Values.a (randAlphaNum 20)': true,
  'printf "%s:%s@db" (randAlphaNum 20) .Values.a | b64enc': true,
  'print .Values.a uuidv4 | sha256sum': true,
  'htpasswd "me" .Values.a': true,
  '.Values.a | bcrypt': true,
  [CERT]: true,
};

test.for(HELMS)('under %s, a random field differs exactly if a value that goes into it does', async ([, helm]) => {
  const out = Object.keys(PIPELINES);
  const before = await renderOf({ out }, helm);
  expect(before.varying).toEqual(out.map((_, index) => ({ index, path: ['out'] })));
  await expectSame(before, await renderOf({ out, files: COSMETIC }, helm));
  await expectSame(before, await renderOf({ out, ...UNUSED }, helm));

  const after = await renderOf({ out, ...CHANGED }, helm);
  const differsIn = async (index: number): Promise<boolean> => {
    const objects = before.objects.toSpliced(index, 1, ...after.objects.slice(index, index + 1));
    return !(await isSameRender(before, { ...after, objects }));
  };
  const found = await Promise.all(out.map(async (pipeline, index) => [pipeline, await differsIn(index)] as const));
  expect(Object.fromEntries(found)).toEqual(PIPELINES);
});

type Row = [name: string, before: Version, change: Partial<Version>];

describe.each(HELMS)('under %s', (_, helm) => {
  test.for<Row>([
    ['a new comment in the template', { out: 'randBytes 9' }, { out: '"" }}{{/* Why. */}}{{ randBytes 9' }],
    ['a checksum of a password', { out: 'randAlphaNum 20 | b64enc', files: CHECKSUM }, { values: UNUSED.values }],
    ['a random call in a value', { out: 'tpl .Values.text .', ...TPL }, { files: COSMETIC }],
    ['a date, beside a call that never runs', { out: 'date "2006" now', values: { text: '{{ now }}' } }, {}],
    ['a chart that refuses stubs, with no change', { out: CHECKED }, {}],
    ['a certificate that is generated and parsed', { out: PARSED }, { files: COSMETIC }],
  ])('the same render: %s', async ([, version, change]) => {
    const [before, after] = [await renderOf(version, helm), await renderOf({ ...version, ...change }, helm)];
    expect(after.varying).toContainEqual({ index: 0, path: ['out'] });
    await expectSame(before, after);
  });

  test.for<Row>([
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
    ['any value of a chart that refuses stubs', { out: CHECKED }, CHANGED],
  ])('another render: %s', async ([, version, change]) => {
    expect(await isSameRender(await renderOf(version, helm), await renderOf({ ...version, ...change }, helm))).toBe(
      false,
    );
  });
});

test('a certificate from the values that is parsed does not vary', async () => {
  const { cert, key } = await loopbackCertificate();
  const out = ['Cert', 'Key'].map((field) => `(buildCustomCert .Values.cert .Values.key).${field}`);
  const rendered = await render(filesOf({ out }), { values: { cert: btoa(cert), key: btoa(key) } });
  expect([rendered.varying, rendered.objects[1]?.manifest.out]).toEqual([[], key]);
});

test('a password that is read back leaves the render the same, while another field stays random', async () => {
  const files = chart({ 'templates/a.yaml': `${HEAD}kept: x{{ ${OPTIONAL} }}\nout: {{ uuidv4 }}` });
  const before = await render(files);
  const password = String(before.objects[0]?.manifest.kept).slice(1);
  expect(await isSameRender(before, await render(files, { values: { password } }))).toBe(true);
});

test('a render that was stored without digests still differs in its other fields', async () => {
  const files = chart({ 'templates/a.yaml': `${HEAD}a: {{ .Values.a }}\nout: {{ uuidv4 }}` });
  const { objects } = await render(files, { values: { a: 1 } });
  expect(await isSameRender({ objects }, await render(files, { values: { a: 2 } }))).toBe(false);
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
