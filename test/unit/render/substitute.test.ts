import { describe, expect, test } from 'vitest';
import { valueAt, type JsonMap } from '../../../src/api/json.ts';
import type { SourceSpec } from '../../../src/api/spec/sources.ts';
import type { ValuesOrigin } from '../../../src/api/spec/values.ts';
import { substituteObject } from '../../../src/render/substitute/object.ts';
import { Trace } from '../../../src/render/trace.ts';
import { chart } from './engines.ts';
import { configMap, failureOf, HEAD, namesOf, render, renderer, requestFor, type Setting } from './rig.ts';

const template = [{ substitute: {} }];

/** Substitutes in `out: TEXT` of a plain manifest. */
async function outOf(text: string, values: JsonMap = {}, setting?: Setting): Promise<unknown> {
  const { objects } = await render({ 'a.yaml': `${HEAD}out: ${text}\n` }, { template, values, ...setting });
  expect(objects.map(({ manifest }) => Object.keys(manifest))).toEqual([['apiVersion', 'kind', 'metadata', 'out']]);
  return objects[0]?.manifest.out;
}

describe('in a plain manifest', () => {
  test.each<[string, unknown, unknown]>([
    ['${V}', '3', 3],
    ['${V}', 3, 3],
    ['"${V}"', 3, '3'],
    ["'${V}'", "it's", "it's"],
    ['|\n  ${V}', true, 'true\n'],
    ['${V}', '', null],
    ['${V}', '[a, 1]', ['a', 1]],
    ['${V}', ['a', 1], ['a', 1]],
    ['${V}', '"3"', '3'],
    ['${V}', '12345678901234567890', '12345678901234567890'],
    ['${V}', '${V} $$', '${V} $$'],
    ['$${V} $V # ${UNSET} ${', 'x', '${V} $V'],
    ['\n  ${V}: ${V}', 1, { 1: 1 }],
    ['\n  ${V}: 1', '__proto__', JSON.parse('{"__proto__": 1}')],
  ])('%j with %j gives %j', async (text, value, result) => {
    expect(await outOf(text, { V: value })).toEqual(result);
  });

  const SYNTAX = [
    'a: b',
    '{a: b}',
    '[{a: b}]',
    '[a: b]',
    '- a',
    'a #b',
    '#a',
    '*a',
    '&a b',
    '!a b',
    '"a',
    '"a": b',
    '|',
  ];
  const BREAKS = ['a\nb: c', 'a\n---\nkind: Secret', '"a"\rb: c', '[a]\r---\rb: c', 'a\u2028b: c', '", b: "c'];
  test.each([...SYNTAX, ...BREAKS])('the value %j stays text', async (value) => {
    const text = value.replaceAll('\n', '');
    expect(await outOf('\n  - ${V}\n  - {a: "${V}"}', { V: value })).toEqual([text, { a: text }]);
  });

  test('values.yaml gives defaults, and is no manifest', async () => {
    const files = { 'a.yaml': configMap('${A}-${B}'), 'values.yaml': 'A: a\nB: b\nkind: x', 'notes.txt': '${' };
    expect(await namesOf(files, { template, values: { B: 'c' } })).toEqual(['a-c']);
  });

  test('an object that opts out keeps its text', async () => {
    const files = { 'a.yaml': `${HEAD}  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}\n\${K}: \${V} $$` };
    expect((await render(files, { template })).objects[0]?.manifest['${K}']).toBe('${V} $$');
  });

  test('a kustomization is not taken for manifests', async () => {
    const failure = await failureOf(render({ 'kustomization.yaml': 'resources: []' }, { template }));
    expect(failure.reason).toBe('UnsupportedEngine');
  });
});

test('a field that takes only text stays text, and others get their type', () => {
  const [labels, variables] = [{ a: '${N}' }, new Map([['N', '1.10']])];
  const container = { args: ['${N}'], env: [{ name: 'a', value: '${N}' }], ports: [{ containerPort: '${N}' }] };
  const made = (apiVersion: string, kind: string, rest: JsonMap): unknown =>
    substituteObject({ apiVersion, kind, metadata: { name: '${N}', labels }, ...rest }, variables);
  expect(
    made('apps/v1', 'Deployment', { spec: { template: { metadata: { labels }, spec: [container] } } }),
  ).toMatchObject({
    metadata: { name: '1.10', labels: { a: '1.10' } },
    spec: {
      template: {
        metadata: { labels: { a: '1.10' } },
        spec: [{ args: ['1.10'], env: [{ value: '1.10' }], ports: [{ containerPort: 1.1 }] }],
      },
    },
  });
  expect(made('v1', 'ConfigMap', { data: labels })).toMatchObject({ data: { a: '1.10' } });
  expect(made('example.com/v1', 'Thing', { data: labels })).toMatchObject({ data: { a: 1.1 } });
});

test("after a chart, a renamed object keeps its release's namespace, and the chart's defaults are no variables", async () => {
  const of = (name: string): SourceSpec => ({
    path: name,
    inline: { paths: chart({ 'templates/a.yaml': configMap(`${name}-\${A}-\${B:=b}`), 'values.yaml': 'B: chart' }) },
  });
  const helms = ['x', 'y'].map((name) => ({ helmTemplate: { path: name, namespace: name } }));
  const setting = { fetch: [of('x'), of('y')], template: [...helms, ...template], values: { A: 'a' } };
  const { objects } = await render({}, setting);
  expect(objects.map((one) => `${one.releaseNamespace}/${one.manifest.metadata.name}`)).toEqual(['x/x-a-b', 'y/y-a-b']);
});

describe('variables', () => {
  const referenced = {
    'Secret/s': { A: 'secret: a\n', B: 'secret', 'tls.crt': 'x', doc: 'D: from a document' },
    'ConfigMap/c': { B: 'b', C: 'c' },
  };
  const from = (...valuesFrom: ValuesOrigin[]): Setting => ({ referenced, template: [{ substitute: { valuesFrom } }] });

  test('each key of a Secret or ConfigMap is one, later over earlier and under spec.values', async () => {
    const setting = from({ secretRef: { name: 's' } }, { configMapRef: { name: 'c' } });
    expect(await outOf('${A} ${B} ${C}', { C: 'own' }, setting)).toBe('secret: a b own');
  });

  test('an entry with a key is read as in any step', async () => {
    const setting = from(
      { secretRef: { name: 's', key: 'doc' } },
      { secretRef: { name: 's', key: 'B', targetPath: 'E' } },
    );
    expect(await outOf('${D} ${E} ${A:=none}', {}, setting)).toBe('from a document secret none');
  });

  test('what is made of a secret value is secret too', async () => {
    const text = `${HEAD}out:\n- \${P^^}\n- \${P:2:6}\n- \${OPEN/x/\${P%-*}}\n- \${HEX}\n- \${OPEN^^}\n- \${NONE:=default}`;
    const secret = { 'Secret/s': { P: 'hunter-\ntwo', HEX: '0xFFFF', NONE: '' } };
    const [setting, trace] = [{ ...from({ secretRef: { name: 's' } }), referenced: secret }, new Trace()];
    const { objects } = await renderer.render(
      await requestFor({ 'a.yaml': text }, { ...setting, values: { OPEN: 'xy' } }),
      trace,
    );
    expect(valueAt(objects[0]?.manifest, 'out')).toEqual(['HUNTER-TWO', 'nter-t', 'huntery', 65_535, 'XY', 'default']);
    expect([...trace.secretTexts]).toEqual(['HUNTER-TWO', 'nter-t', 'hunter', 'huntery', '0xFFFF', '65535']);
  });

  test('a secret that an earlier step put in stays secret when its $$ becomes $', async () => {
    const valuesFrom = [{ secretRef: { name: 's', key: 'k', targetPath: 'p' } }];
    const setting = {
      template: [{ nunjucks: { valuesFrom } }, ...template],
      referenced: { 'Secret/s': { k: 'pa$$word' } },
    };
    const trace = new Trace();
    const { objects } = await renderer.render(
      await requestFor({ 'a.yaml': `${HEAD}out: {{ values.p }}` }, setting),
      trace,
    );
    expect([objects[0]?.manifest.out, ...trace.secretTexts]).toEqual(['pa$word', 'pa$word']);
  });

  test('an error about the object does not quote what was made of a secret', async () => {
    const setting = { ...from({ secretRef: { name: 's' } }), referenced: { 'Secret/s': { P: 'hunter-two' } } };
    const file = 'apiVersion: kapp.${SUFFIX:=k14s.io}/v1\nkind: ${P^^}\nmetadata: {name: a}\n';
    const failure = await failureOf(render({ 'a.yaml': file }, { template, ...setting }));
    expect(failure.cause).toMatch(/^\[redacted\] of kapp/);
  });

  test.each(['pa${hunter}word', 'pa${#hunter}word'])('the error does not name a part of the secret %s', async (k) => {
    const valuesFrom = [{ secretRef: { name: 's', key: 'k', targetPath: 'p' } }];
    const setting = { template: [{ nunjucks: { valuesFrom } }, ...template], referenced: { 'Secret/s': { k } } };
    const failure = await failureOf(render({ 'a.yaml': `${HEAD}out: {{ values.p }}` }, setting));
    expect(failure.cause).toBe('ConfigMap a, out: the variable [redacted] is not set');
    expect(JSON.stringify(failure)).not.toContain('hunter');
  });

  test('allowMissing makes a missing one empty', async () => {
    expect(await outOf('a${X}${X^^}b', {}, { template: [{ substitute: { allowMissing: true } }] })).toBe('ab');
  });
});

describe('errors', () => {
  test.each([
    ['${X}', 'VariableNotSet', 'out: the variable X is not set'],
    ['\n  - a.b: ${X^^}', 'VariableNotSet', 'out[0]["a.b"]: the variable X is not set'],
    ['${constructor}', 'VariableNotSet', 'out: the variable constructor is not set'],
    ['${V-hunter}', 'InvalidSubstitution', 'out: a ${ is not closed, or has an unknown form'],
    ['|\n  ${V}\n  ${hunter', 'InvalidSubstitution', 'out: a ${ on line 2 is not closed, or has an unknown form'],
    ['${V:1}', 'InvalidSubstitution', 'out: a substring cuts a character in two'],
    ['\n  é: 1\n  ${V}: 2', 'InvalidSubstitution', 'out["${V}"]: two keys of this map become the same'],
    [`${'${X:='.repeat(33)}${'}'.repeat(33)}`, 'TooLarge', 'out: variables are nested more than 32 deep'],
  ])('%j', async (text, reason, cause) => {
    const failure = await failureOf(outOf(text, { V: 'é' }));
    expect(failure).toMatchObject({ reason, where: 'a.yaml:1', cause: `ConfigMap a, ${cause}`, terminal: true });
  });

  test.each(['${V}'.repeat(70), '${V//a/${V}}', '${V##${V}}'])(
    'a result or an effort past the limit is refused',
    async (text) => {
      const failure = await failureOf(outOf(text, { V: 'a'.repeat(1024 * 1024) }));
      expect(failure.cause).toBe('ConfigMap a, out: the variables read and write more than 64 MiB');
    },
  );

  test('a name that becomes empty is refused', async () => {
    const failure = await failureOf(render({ 'a.yaml': configMap('${V}') }, { template, values: { V: '' } }));
    expect(failure.cause).toBe('metadata.name is missing');
  });
});

test.each([{ nunjucks: { paths: ['apps'] } }, { helmTemplate: { path: 'chart' } }])(
  'after %j, which gives nothing, no other file is deployed',
  async (step) => {
    const chartFile = 'helmTemplate' in step && { 'chart/Chart.yaml': 'apiVersion: v2\nname: a\nversion: 1.0.0' };
    const files = { 'apps/README.md': '', 'other/a.yaml': configMap('other'), ...chartFile };
    expect(await namesOf(files, { template: [step, ...template] })).toEqual([]);
  },
);

test('a template among the plain manifests is refused, since its objects would be pruned', async () => {
  const files = { 'a.yaml': configMap('a'), 'b.yaml.njk': configMap('b') };
  expect(await failureOf(render(files, { template }))).toMatchObject({
    reason: 'UnsupportedEngine',
    where: 'b.yaml.njk',
  });
  expect(await namesOf(files, { template: [{ nunjucks: {} }, ...template] })).toEqual(['a', 'b']);
});
