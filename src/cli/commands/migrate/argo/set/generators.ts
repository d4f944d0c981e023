import { isMap, type JsonMap } from '../../../../../api/json.ts';
import { parseYamlDocuments } from '../../../../../api/yaml.ts';
import { dataWithoutCredentials } from '../../../../../apply/redact/credentials.ts';
import type { Field } from '../../field.ts';
import { fromClusters } from './clusters.ts';
import { absent, filter, joined, literal, mapOf, type Code } from './code.ts';
import { fromGit } from './git.ts';
import { conditionsOf, each, only, type GeneratorConverter, type Loop, type SetContext } from './loop.ts';
import { keysOf, lookupIn, pathOf, wholeOf, type Layer } from './parameters.ts';
import { isPlainText } from './parts.ts';
import { fromPullRequests } from './pull-requests.ts';

const MAX_NESTING = 3;

const fromList: GeneratorConverter = (spec, set, outer) => {
  const [element, name] = [set.name('element'), set.name('elements')];
  const yaml = spec.at('elementsYaml').text() ?? '';
  const isFixed = outer.length === 0 || isPlainText(set.parts(yaml, outer));
  const parsed = isFixed ? parseYamlDocuments(yaml, spec.at('elementsYaml').name).flatMap(({ value }) => value) : [];
  const written = [
    ...spec
      .at('elements')
      .items()
      .map((item) => item.map() ?? {}),
    ...parsed.filter(isMap),
  ];
  const elements = dataWithoutCredentials(written);
  if (JSON.stringify(elements) !== JSON.stringify(written))
    spec.note('has credentials in a URL, which are masked', true);
  const codeOf = (value: unknown): Code => {
    if (typeof value === 'string') return set.expression(value, outer);
    if (Array.isArray(value)) return `[${value.map(codeOf).join(', ')}]`;
    return isMap(value) ? mapOf(Object.entries(value).map(([key, item]) => [key, codeOf(item)])) : literal(value);
  };
  const hasParameters = outer.length > 0 && JSON.stringify(elements).includes('{{');
  if (!hasParameters) set.values[name] = elements;
  const listed = hasParameters ? codeOf(elements) : `values.${name}`;
  const list = isFixed ? listed : filter(listed, 'concat', filter(set.expression(yaml, outer), 'fromYaml'));
  const keys = isFixed ? new Set(elements.flatMap((one: JsonMap) => Object.keys(one))) : undefined;
  return { tags: [each(element, list)], layers: [{ map: element, keys }] };
};

const fromMatrix: GeneratorConverter = (spec, set, outer) => {
  const [first, second, ...more] = spec.at('generators').items();
  if (first === undefined || second === undefined || more.length > 0)
    throw new Error(`${spec.name} needs two generators`);
  const a = loopOf(first, set, outer);
  const b = loopOf(second, set, [...outer, ...a.layers]);
  return { tags: [...a.tags, ...b.tags], layers: [...a.layers, ...b.layers] };
};

/** Each later generator is searched for the parameters whose merge keys are those of the first. */
const fromMerge: GeneratorConverter = (spec, set, outer) => {
  const [base, ...others] = spec
    .at('generators')
    .items()
    .map((generator) => loopOf(generator, set, outer));
  const keys = spec
    .at('mergeKeys')
    .items()
    .map((key) => key.requiredText());
  if (base === undefined || keys.length === 0) throw new Error(`${spec.name} needs generators and mergeKeys`);
  const [tags, layers] = [[...base.tags], [...base.layers]];
  for (const other of others) {
    const match = set.name('match');
    const equal = keys.map((key) => joined([flatOf(base.layers, key, set), flatOf(other.layers, key, set)], '=='));
    const search = [...other.tags, ...only(equal), { tag: `set ${match} = ${wholeOf(other.layers)}` }];
    const ends = search.toReversed().flatMap(({ end }) => end ?? []);
    tags.push(...[`set ${match} = { }`, ...search.map(({ tag }) => tag), ...ends].map((tag) => ({ tag })));
    layers.unshift({ map: match, keys: keysOf(other.layers) });
  }
  return { tags, layers };
};

const GENERATORS: ReadonlyMap<string, GeneratorConverter | string> = new Map(
  Object.entries({
    git: fromGit,
    list: fromList,
    clusters: fromClusters,
    pullRequest: fromPullRequests,
    matrix: fromMatrix,
    merge: fromMerge,
    scmProvider: "lists a forge's repositories, which no generator of Towline does. List them in values.",
    clusterDecisionResource: 'reads a custom object, which no generator of Towline does. Select clusters by label.',
    plugin: 'calls a service, which no generator of Towline does. Commit its answer, and read that with files.',
  }),
);

/** Converts an entry of `generators`, with its selector. Throws if it has no counterpart. */
export function loopOf(generator: Field, set: SetContext, outer: readonly Layer[] = []): Loop {
  if (generator.name.split('generators').length - 1 > MAX_NESTING)
    throw new Error(`${generator.name} is nested too deep`);
  const kind = generator.keys().find((key) => key !== 'selector') ?? 'its kind';
  const [spec, convert = 'is no generator that Towline knows'] = [generator.at(kind), GENERATORS.get(kind)];
  if (typeof convert === 'string') throw new Error(`${spec.name} ${convert}`);
  for (const key of ['requeueAfterSeconds', 'template']) spec.at(key).take();
  const { tags, layers } = convert(spec, set, outer);
  const conditions = conditionsOf(generator.at('selector'), (key) => flatOf(layers, key, set));
  return { tags: [...tags, ...only(conditions)], layers };
}

function flatOf(layers: readonly Layer[], key: string, { isGo }: SetContext): Code {
  return lookupIn(layers, isGo)(isGo ? pathOf(key) : [key]) ?? absent([key]);
}
