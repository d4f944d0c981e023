// Makes the generating parent for an ApplicationSet, and checks its children against the Applications of today.
import { messageOf } from '../../../../../api/failure.ts';
import { canonicalJson, textAt, valueAt, type JsonMap } from '../../../../../api/json.ts';
import type { KubeObject } from '../../../../../api/object.ts';
import { convert } from '../../convert.ts';
import { APPS_NAMESPACE, type Converter, type Need } from '../../draft.ts';
import type { Field, Note } from '../../field.ts';
import { ARGO_NAMESPACE, type Outcome } from '../app.ts';
import type { Deployment } from '../deployment.ts';
import { addLogins } from '../logins.ts';
import { applicationsSyncOf } from '../settings.ts';
import { accountOf, childOf, childrenOf, type Children } from './children.ts';
import { atom, filter, literal } from './code.ts';
import { enclosed, parentFieldsOf, renderParent, type Block, type Expansion } from './expand.ts';
import { notesOf } from './notes.ts';
import { Placeholders } from './placeholders.ts';
import { Choice, isPlainMap, linesOf } from './shapes.ts';

const SYSTEM_NAMESPACES = ['default', 'kube-system', APPS_NAMESPACE];
const READ_ELSEWHERE = [
  'generators',
  'template',
  'templatePatch',
  'goTemplate',
  'goTemplateOptions',
  'applyNestedSelectors',
];

/** A child whose App is not what the template gives, as for one with an `.argocd-source.yaml`. */
interface Exception {
  block: Block;
  wanted: KubeObject;
  /** Undefined if the template gives none. */
  got: KubeObject | undefined;
}

/** `deployments` are those of `expansion.generated`. `namespaces` have an owner, and those of this parent are added. */
export async function parentOf(
  expansion: Expansion,
  deployments: readonly Deployment[],
  namespaces: Set<string>,
): Promise<Outcome> {
  const { object, set, failure } = expansion;
  const from = { kind: object.kind, name: object.metadata.name, namespace: set.namespace };
  if (failure !== undefined) return { from, apps: [], notes: [], failure };
  const placeholders = new Placeholders();
  let children: Map<Block, Children>;
  try {
    children = new Map(expansion.blocks.map((block) => [block, childrenOf(block, expansion, placeholders)]));
  } catch (error) {
    return { from, apps: [], notes: [], failure: `its template does not convert: ${messageOf(error)}` };
  }
  const apps = deployments.flatMap(({ outcome }) => outcome.apps);
  const leftOut = deployments
    .filter(({ outcome }) => outcome.apps.length === 0)
    .map(({ outcome }) => outcome.from.name);
  const created = apps
    .filter(({ spec }) => !spec.cluster)
    .flatMap((app) => (app.createsNamespaces ?? []).map(({ name }) => name));
  const owned = [...new Set(created.filter((name) => namespaces.has(name) || SYSTEM_NAMESPACES.includes(name)))];
  for (const name of created) namespaces.add(name);
  const createsNamespaces = [...children.values()].some(({ namespace }) => namespace !== undefined);
  const values = {
    ...set.values,
    ...(leftOut.length > 0 && { leftOut }),
    ...(createsNamespaces && { namespacesOfOthers: owned }),
  };
  const templateWith = (exceptions: readonly Exception[]): string =>
    [...children]
      .flatMap(([block, made]) => blockLines(block, made, exceptions, placeholders, leftOut.length > 0))
      .join('\n') + '\n';

  const wanted = expansion.generated.flatMap(({ block }, index) =>
    (deployments[index]?.outcome.apps ?? []).map((app) => ({ block, wanted: childOf(app, expansion) })),
  );
  const mismatches = async (template: string): Promise<{ exceptions: Exception[]; why?: string }> => {
    const render = await renderParent(set, template, values);
    const got = new Map(
      (render.state === 'rendered' ? render.objects : [])
        .filter(({ kind }) => kind === 'App')
        .map((one) => [one.metadata.name, one]),
    );
    const all = wanted.map((one) => ({ ...one, got: got.get(one.wanted.metadata.name) }));
    const exceptions = all.filter((one) => !isSame(one.wanted, one.got));
    const isEqual = exceptions.length === 0 && got.size === wanted.length;
    return {
      exceptions,
      why: render.state !== 'rendered' ? render.why : isEqual ? undefined : 'its children are not those of today',
    };
  };
  const template = templateWith(expansion.isListed ? (await mismatches(templateWith([]))).exceptions : []);
  const notes: Note[] = [
    ...expansion.notes,
    ...notesOf([...children.values()], deployments, template, set.valuesFrom.length === 0),
  ];
  const { why } = expansion.isListed ? await mismatches(template) : {};
  if (why !== undefined)
    notes.push({ field: 'spec.template', text: `needs an edit in the parent: ${why}`, pauses: true });

  // A parent of pull requests alone may be empty anyway.
  const ofPullRequests = set.valuesFrom.length > 0 && set.valuesFrom.every(({ pullRequests }) => pullRequests);
  const allowEmpty = (wanted.length === 0 && !ofPullRequests) || undefined;
  // A child that waits for approval would fail its parent's deploy.
  const wait = /^ +approval: manual$/m.test(template) ? false : undefined;
  const converter: Converter = (field) => ({
    namespace: set.namespace,
    spec: {
      ...parentFieldsOf(set, template, values),
      deploy: [
        { apply: { ...applyOf(field.at('spec'), applicationsSyncOf(object, set.repository)), allowEmpty, wait } },
      ],
    },
    childAccount: { name: accountOf(expansion), namespace: APPS_NAMESPACE },
  });
  const outcome = convert(object, converter, { find: () => undefined, namespace: ARGO_NAMESPACE });
  for (const app of outcome.apps) {
    const ofChildren = [...children.values(), ...apps].flatMap(({ needs = [] }) => needs);
    const needs: Need[] = [...addLogins(app.spec, set.repository.logins), ...set.needs, ...ofChildren];
    app.needs = [...new Map(needs.map((need) => [need.name, need])).values()];
  }
  return { ...outcome, notes: [...notes, ...outcome.notes] };
}

function applyOf(spec: Field, policy: string): JsonMap {
  for (const key of READ_ELSEWHERE) spec.at(key).take();
  spec.at('syncPolicy', 'preserveResourcesOnDeletion').take();
  for (const key of ['preservedFields', 'ignoreApplicationDifferences']) {
    spec
      .at(key)
      .drop("a parent puts back the fields that its template sets. List others in the parent's ignoreFields.");
  }
  if (textAt(spec.at('strategy').take(), 'type') === 'RollingSync') {
    spec
      .at('strategy')
      .dropAndPause('all children would deploy at once. Give each step a promotion.from in the template.');
  }
  const written = spec.at('syncPolicy', 'applicationsSync');
  if ((written.text() ?? 'sync') !== policy) written.note(`is taken as ${policy}, which is the controller's policy`);
  const keeps = /^create-(only|update)$/.test(policy);
  return { adopt: true, prune: keeps ? false : undefined };
}

function blockLines(
  block: Block,
  children: Children,
  all: readonly Exception[],
  placeholders: Placeholders,
  leavesOut: boolean,
): string[] {
  const exceptions = all.filter((one) => one.block === block);
  const app = exceptions.reduceRight(excepted, children.app);
  const lines = [unlessOwned(children.namespace, placeholders), app].flatMap((shape) =>
    linesOf('---', shape, placeholders),
  );
  const named = leavesOut || exceptions.length > 0 ? [`{% set name = ${filter(children.name, 'string')} %}`] : [];
  return enclosed(block.loop, [
    ...named,
    ...(leavesOut ? ['{% if name not in values.leftOut %}', ...lines, '{% endif %}'] : lines),
  ]);
}

/** Branches at each field that differs, so that a later change to the other fields reaches this child too. */
function excepted(shape: unknown, { wanted, got }: Exception): unknown {
  const condition = `name == ${literal(wanted.metadata.name)}`;
  const at = (inner: unknown, path: string[]): unknown => {
    const value = valueAt(wanted, ...path);
    const made = valueAt(got, ...path);
    if (isSame(value, made)) return inner;
    // Below a field of the spec, a key or an item may stand for several.
    const isAlike = isSame(Object.keys(inner ?? {}), Object.keys(made ?? {}));
    if (Array.isArray(inner) && Array.isArray(value) && isAlike && inner.length === value.length)
      return inner.map((item, index) => at(item, [...path, String(index)]));
    if (got === undefined || (path.length >= 2 && !isAlike) || !isPlainMap(inner) || !isPlainMap(value))
      return new Choice(condition, value, inner);
    return Object.fromEntries(Object.keys({ ...inner, ...value }).map((key) => [key, at(inner[key], [...path, key])]));
  };
  return at(shape, []);
}

function unlessOwned(namespace: unknown, placeholders: Placeholders): unknown {
  if (namespace instanceof Choice)
    return new Choice(
      namespace.condition,
      unlessOwned(namespace.yes, placeholders),
      unlessOwned(namespace.no, placeholders),
    );
  const nameIn = (name: unknown): string =>
    name instanceof Choice
      ? `${atom(nameIn(name.yes))} if ${atom(name.condition)} else ${atom(nameIn(name.no))}`
      : (placeholders.codeOf(name) ?? literal(name));
  return (
    namespace &&
    new Choice(
      `${atom(nameIn(valueAt(namespace, 'metadata', 'name')))} not in values.namespacesOfOthers`,
      namespace,
      undefined,
    )
  );
}

/** `ref: HEAD` is the same as none. */
function isSame(a: unknown, b: unknown): boolean {
  const textOf = (value: unknown): string =>
    canonicalJson(
      JSON.parse(
        JSON.stringify(value ?? null, (key, item: unknown) => (key === 'ref' && item === 'HEAD' ? undefined : item)),
      ),
    );
  return textOf(a) === textOf(b);
}
