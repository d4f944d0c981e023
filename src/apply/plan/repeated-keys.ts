import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { mapPlaces, topOf, type Pattern } from '../fields/pattern.ts';
import { podSpecPathOf } from '../fields/pod-spec.ts';

/** `$$` escapes a dollar sign. */
const REFERENCE = /\$\$|\$\(([^)$]*)\)/g;

type Fold = (items: readonly unknown[]) => readonly unknown[];

const byField =
  (field: string): Fold =>
  (items) =>
    lastOfEach(items, (item) => valueAt(item, field));

/**
 * A create accepts a repeated key in these lists, and so charts have them, but an apply does not. Each is rewritten to a
 * list that means the same. In any other keyed list, a create refuses a repeated key too.
 */
export function withoutRepeatedKeys(manifest: KubeObject): KubeObject {
  const spec = podSpecPathOf(manifest);
  const lists: [Pattern, Fold][] = [
    [['metadata', 'finalizers'], (items) => lastOfEach(items, (item) => item)],
    [['metadata', 'ownerReferences'], byField('uid')],
  ];
  if (kindKeyOf(manifest) === 'ServiceAccount') lists.push([['secrets'], byField('name')]);
  if (spec !== undefined) {
    lists.push([[...spec, 'imagePullSecrets'], byField('name')], [[...spec, 'hostAliases'], foldHostAliases]);
    for (const containers of ['containers', 'initContainers']) {
      const container = [...spec, containers, { by: ['name'] }];
      lists.push([[...container, 'env'], foldEnv], [[...container, 'ports'], foldPorts]);
    }
  }
  return lists.reduce<unknown>(
    (result, [pattern, fold]) =>
      mapPlaces(topOf(result), pattern, ({ want }) => (Array.isArray(want) ? fold(want) : want)),
    manifest,
  ) as KubeObject;
}

/** Items without a key are left for the server to judge. */
function lastOfEach(items: readonly unknown[], keyOf: (item: unknown) => unknown): readonly unknown[] {
  const last = new Map(items.map((item, index) => [keyOf(item), index]));
  return items.filter((item, index) => keyOf(item) === undefined || last.get(keyOf(item)) === index);
}

/**
 * The later variable wins. But `$(NAME)` means the latest entry before it, so an earlier entry that another refers to
 * stays, under the name `NAME_n`.
 */
function foldEnv(env: readonly unknown[]): readonly unknown[] {
  const names = env.map((variable) => textAt(variable, 'name'));
  const last = new Map(names.map((name, index) => [name, index]));
  if (last.size === env.length) return env;
  const latest = new Map<string | undefined, number>();
  const renamed = new Map<number, string>();
  const newNameOf = (index: number): string => {
    let name = `${names[index]}_${index}`;
    while (last.has(name)) name += '_';
    renamed.set(index, name);
    return name;
  };
  const rewritten = env.map((variable, index) => {
    const value = textAt(variable, 'value')?.replace(REFERENCE, (text, name: string | undefined) => {
      const meant = name === undefined ? undefined : latest.get(name);
      return meant === undefined || meant === last.get(name) ? text : `$(${newNameOf(meant)})`;
    });
    latest.set(names[index], index);
    return value === undefined ? variable : { ...(variable as JsonMap), value };
  });
  return byField('name')(
    rewritten.map((variable, index) =>
      renamed.has(index) ? { ...(variable as JsonMap), name: renamed.get(index) } : variable,
    ),
  );
}

/** Each entry is a line of the hosts file, so all their names count. */
function foldHostAliases(aliases: readonly unknown[]): readonly unknown[] {
  const byIp = new Map<unknown, unknown[]>();
  for (const alias of aliases) {
    const ip = valueAt(alias, 'ip') ?? Symbol('no address');
    byIp
      .set(ip, byIp.get(ip) ?? [])
      .get(ip)
      ?.push(alias);
  }
  return [...byIp.values()].map((same) =>
    same.length === 1 ? same[0] : { ...(same[0] as JsonMap), hostnames: same.flatMap((it) => listAt(it, 'hostnames')) },
  );
}

/**
 * Services and probes may use either name of a port that has two. The second gets an empty protocol, which is another
 * key to an apply, and which the server then defaults to TCP. Any further repeat is left for the server to refuse.
 */
function foldPorts(ports: readonly unknown[]): readonly unknown[] {
  const keyOf = (port: unknown): string =>
    JSON.stringify([valueAt(port, 'containerPort'), valueAt(port, 'protocol') ?? 'TCP']);
  const result: unknown[] = [];
  const firstOf = new Map<string, number>();
  for (const port of ports) {
    const index = firstOf.get(keyOf(port));
    const first = index === undefined ? undefined : result[index];
    if (index === undefined || !isMap(first) || !isMap(port)) firstOf.set(keyOf(port), result.push(port) - 1);
    else if (
      !['name', 'hostPort', 'hostIP'].some((field) => first[field] && port[field] && first[field] !== port[field])
    ) {
      result[index] = { ...first, ...port };
    } else result.push((port.protocol ?? 'TCP') === 'TCP' ? { ...port, protocol: '' } : port);
  }
  return result;
}
