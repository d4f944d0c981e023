// The flux CLI is the reference, for one text (`flux envsubst`) and for whole objects (`flux build kustomization`).
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { parseYamlDocuments, toYaml } from '../../../src/api/yaml.ts';
import { SubstitutionError } from '../../../src/render/substitute/parse.ts';
import { Substitution } from '../../../src/render/substitute/substitution.ts';
import { fuzz } from '../../support/fuzz.ts';
import { outputOf, run } from '../../support/run.ts';
import { program } from '../../support/servers/programs.ts';
import { folderWith, render } from '../render/rig.ts';

type Variables = Record<string, string>;

const pick = <T>(...choices: T[]): fc.Arbitrary<T> => fc.noBias(fc.constantFrom(...choices));
const runOf = (piece: fc.Arbitrary<string>, maxLength: number, minLength = 0): fc.Arbitrary<string> =>
  fc.noBias(fc.array(piece, { minLength, maxLength }).map((pieces) => pieces.join('')));
const joined = (...parts: fc.Arbitrary<string>[]): fc.Arbitrary<string> =>
  fc.tuple(...parts).map((pieces) => pieces.join(''));
const many = <T>(one: fc.Arbitrary<T>, length: number): fc.Arbitrary<T[]> =>
  fc.noShrink(fc.array(one, { minLength: length, maxLength: length }));

const value = runOf(pick('a', 'a', 'b', 'B', '/', '.', '-', '*', '1', ' ', '$', '\\', '${A}', '$&'), 7);
/** The patterns of `flux envsubst` cut characters in two, so `UNICODE` meets no pattern. */
const variables = fc.record({
  A: value,
  b_2: value,
  EMPTY: pick(''),
  N: pick('1', '-2'),
  UNICODE: pick('éßΣ😀İx', 'Éa'),
});
const name = pick('A', 'A', 'A', 'b_2', 'b_2', 'EMPTY', 'N', 'UNSET');
const word = runOf(pick(...'a a b B / . * * ? [a-b] [^a] ]b-a[ [ ] - \\ \\/ \\\\ \\* $ $$ $A : 1'.split(' '), ' '), 3);
const integer = pick('0', '1', '2', '+3', '9', '(-1)', ' -1', 'x', '${N}');

const { expression } = fc.letrec<Record<'expression' | 'operand' | 'operation', string>>((tie) => ({
  operand: fc.oneof({ maxDepth: 2 }, { weight: 4, arbitrary: word }, { weight: 1, arbitrary: tie('expression') }),
  operation: fc.noBias(
    fc.oneof(
      pick('', '', '^', '^^', ',', ',,', ',^'),
      joined(pick(':-', ':=', '=', ':?', ':+', '-'), tie('operand'), tie('operand')),
      joined(pick(':'), integer, fc.oneof(pick(''), joined(pick(':', '::'), integer))),
      joined(pick('#', '##', '%', '%%'), tie('operand')),
      joined(pick('#', '##', '%', '%%'), runOf(pick('*', '*', '?', 'a', 'b', '/', '.', '[^a]'), 3, 1)),
      joined(
        pick('/', '//', '/#', '/%'),
        fc.oneof(pick('a', 'b'), tie('operand')),
        pick('/', '/', '//'),
        tie('operand'),
      ),
    ),
  ),
  expression: joined(pick('${'), name, tie('operation'), pick('}')),
}));
const other = pick(
  '${#A}',
  '${#UNICODE}',
  '${UNICODE^}',
  '${UNICODE^^}',
  '${UNICODE,}',
  '${UNICODE,,}',
  '${UNICODE:2}',
);
const stray = pick('$', '$$', '$$$', '$A', '{', '}', 'x', '\\', '\\\\', 'é', '${UNICODE//${EMPTY}/-}');
const wellFormed = runOf(fc.oneof(expression, expression, expression, other, stray), 3, 1);
const jumble = runOf(pick(...'${ ${ ${A ${A } } } $ A # % / : - = ^ , \\ 1 é .'.split(' ')), 6, 1);
const text = fc.noBias(fc.oneof({ weight: 3, arbitrary: wellFormed }, { weight: 1, arbitrary: jumble }));

function substituted(input: string, env: Variables, allowMissing = true): string | undefined {
  try {
    return new Substitution(new Map(Object.entries(env)), { allowMissing }).apply(input);
  } catch (error) {
    if (error instanceof SubstitutionError) return undefined;
    throw error;
  }
}

fuzz(
  'every text that is accepted gives what flux envsubst gives',
  8,
  () => fc.tuple(fc.noShrink(variables), many(text, 1000)),
  async ([env, texts]) => {
    const accepted = texts.filter((input) => substituted(input, env) !== undefined);
    expect(accepted.length).toBeGreaterThan(texts.length / 3);
    const theirs = await outputOf(await program('flux'), ['envsubst'], { env, input: `${accepted.join('\n')}\n` });
    const lines = theirs.split('\n');
    const different = accepted.flatMap((input, at) =>
      substituted(input, env) === lines[at] ? [] : { input, ours: substituted(input, env), theirs: lines[at] },
    );
    expect(different).toEqual([]);
  },
);

fuzz(
  'every text that is refused is refused by flux envsubst',
  30,
  () => fc.noShrink(fc.tuple(variables, text).filter(([env, input]) => substituted(input, env) === undefined)),
  async ([env, input]) => {
    expect((await run(await program('flux'), ['envsubst'], { env, input })).code).not.toBe(0);
  },
);

/** Values that leave Flux's YAML whole, wherever they are put. */
const harmless = pick(
  ...'3 -1.50 0x1F 010 1e3 1_000 true no null ~ a a.b/c é 2024-01-02 1:30 a,b'.split(' '),
  '',
  'a\nb\n',
);
const whole = pick('[a, b]', '[1, [true], "2"]', '[]', '{}', '"3"', "'it''s'", '"a\\tb"', ' a ');
const field = fc.oneof(
  pick('${WHOLE}', '${UNSET:=[1]}', '${QUOTE}${A}${QUOTE}', '$${A}', '$A'),
  joined(
    pick('', '', '', 'x', '1', '*.', 'a: ', ' ', '- ', '#', 'line\nx', '😀', '"', '{', '--x='),
    runOf(pick('${A}', '${A}', '${B}', '${B^^}', '${UNSET}', '${UNSET:=5}', '${#A}'), 2, 1),
    pick('', '', '', '0', ' x', 'x\n', ' #', "x'"),
  ),
);

fuzz(
  'kustomize and substitute give the objects of flux build kustomization',
  3,
  () =>
    fc.tuple(fc.noShrink(fc.record({ A: harmless, B: harmless, WHOLE: whole, QUOTE: pick('"') })), many(field, 300)),
  async ([values, fields]) => {
    const head = { apiVersion: 'example.com/v1', kind: 'Thing' };
    const disabled = { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' };
    const objects = [
      { ...head, metadata: { name: 'a-${UNSET:=b}' }, spec: { fields, 'key-${A}': 1 } },
      { ...head, metadata: { name: 'labelled', labels: disabled }, spec: '${A} $$ ${' },
      { ...head, metadata: { name: 'annotated', annotations: disabled }, spec: '${A} $$ ${' },
    ];
    const files = { 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': objects.map(toYaml).join('---\n') };
    const kustomization = toYaml({
      apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
      kind: 'Kustomization',
      metadata: { name: 'a', namespace: 'a' },
      spec: { path: './', sourceRef: { kind: 'GitRepository', name: 'a' }, postBuild: { substitute: values } },
    });
    const cwd = await folderWith({ ...files, 'flux.yaml': kustomization });
    const args = ['build', 'kustomization', 'a', '-n', 'a', '--path=.', '--kustomization-file=flux.yaml', '--dry-run'];
    const built = await outputOf(await program('flux'), args, { cwd, env: { KUBECONFIG: join(cwd, 'none') } });
    const ours = await render(files, { values, template: [{ kustomize: {} }, { substitute: { allowMissing: true } }] });
    const byName = (list: unknown[]): unknown =>
      Object.fromEntries((list as typeof objects).map(({ metadata, spec }) => [metadata.name, spec]));
    expect(byName(ours.objects.map(({ manifest }) => manifest))).toEqual(
      byName(parseYamlDocuments(built, 'flux').map((document) => document.value)),
    );
  },
);
