// Converts an ApplicationSet's template as an Application, with placeholders where its tags are.
import { messageOf } from '../../../../../api/failure.ts';
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../../../../api/json.ts';
import type { KubeObject } from '../../../../../api/object.ts';
import { manifestOf } from '../../convert.ts';
import { APPS_NAMESPACE, type Need } from '../../draft.ts';
import type { Note } from '../../field.ts';
import type { ConvertedApp } from '../../tool.ts';
import { appOf, leaveOutArgo } from '../app.ts';
import { OWN_CLUSTER } from '../application.ts';
import { sourcesOf } from '../repository.ts';
import { applicationsSyncOf } from '../settings.ts';
import { filter, literal, matches, type Code } from './code.ts';
import { applicationOf, type Block, type Expansion } from './expand.ts';
import { expressionOf } from './parts.ts';
import type { Decide, Placeholders } from './placeholders.ts';
import { Refusal, shapeOf, withLoops } from './shapes.ts';

export const KEEP = { 'towline.dev/prune': 'false' };
/** With this mark, a parent creates a child, and then leaves its spec alone. */
const WRITE_ONCE = { 'kapp.k14s.io/update-strategy': 'skip' };
/** What `helm --set` reads as no text. A longer number would be printed with an exponent. */
const TYPED = '^(true|false|null|0|-?[1-9][0-9]{0,5})$';

const SCHEMES = ['https://', 'http://', 'oci://'];

/** What a block makes for each set of parameters. */
export interface Children {
  /** The expression for a child's name. */
  name: Code;
  app: unknown;
  /** The Namespace that Argo CD created for it. */
  namespace: unknown;
  notes: Note[];
  needs: Need[];
  /** Why the template gives no App for some parameters. */
  refusals: string[];
}

export function accountOf({ object }: Expansion): string {
  return `${object.metadata.name}-apps`;
}

export function childOf(app: ConvertedApp, expansion: Expansion): KubeObject {
  const isWrittenOnce = /^create-(only|delete)$/.test(applicationsSyncOf(expansion.object, expansion.set.repository));
  const annotations = isWrittenOnce ? { ...app.annotations, ...WRITE_ONCE } : app.annotations;
  const spec = { serviceAccountName: app.spec.cluster ? undefined : accountOf(expansion), ...app.spec };
  return manifestOf({ ...app, namespace: APPS_NAMESPACE, annotations, spec });
}

export function childrenOf(block: Block, expansion: Expansion, placeholders: Placeholders): Children {
  const written = textAt(block.template, 'metadata', 'name') ?? '';
  const name = expressionOf(block.texts.get(written) ?? [{ text: written }]);
  const children: Omit<Children, 'app' | 'namespace'> = { name, notes: [], needs: [], refusals: [] };
  const namespaces = new Map<Decide, unknown>();
  const refuse = (why: string): Refusal => {
    children.refusals.push(why);
    return new Refusal(`write the App for these parameters into the template: ${why}`);
  };
  const build = (decide: Decide): unknown => {
    try {
      const fill = (text: string, isYaml: boolean): string =>
        placeholders.fill(block.texts.get(text) ?? [{ text }], isYaml, decide);
      const application = applicationOf(block, expansion.object, fill);
      settle(application, expansion, placeholders, decide);
      const {
        apps: [app],
        notes,
        failure = '',
      } = appOf(application, expansion.set.repository);
      if (app === undefined) return refuse(failure);
      leaveOutArgo(app);
      children.notes.push(...notes);
      children.needs.push(...(app.needs ?? []).filter((need) => placeholders.codeOf(need.name) === undefined));
      const [metadata] = app.createsNamespaces ?? [];
      if (metadata !== undefined && app.spec.cluster === undefined) {
        const marked = { ...metadata, annotations: { ...metadata.annotations, ...KEEP } };
        namespaces.set(decide, JSON.parse(JSON.stringify({ apiVersion: 'v1', kind: 'Namespace', metadata: marked })));
      }
      return withLoops(childOf(app, expansion), placeholders);
    } catch (error) {
      return refuse(messageOf(error));
    }
  };
  try {
    const app = shapeOf(build);
    const namespace = shapeOf((decide) => (build(decide), withLoops(namespaces.get(decide), placeholders)));
    return { ...children, app, namespace };
  } catch (error) {
    return { ...children, app: refuse(messageOf(error)), namespace: undefined };
  }
}

/** Asks about each value that the conversion would look into, since it cannot look into a placeholder. */
function settle(application: KubeObject, { set }: Expansion, placeholders: Placeholders, decide: Decide): void {
  const text = (code: Code): string => placeholders.add({ code, isTyped: false });
  const spec = application.spec as JsonMap | undefined;
  const cluster = placeholders.codeOf(textAt(spec, 'destination', 'server') || textAt(spec, 'destination', 'name'));
  if (spec !== undefined && cluster !== undefined) {
    const secret = set.clusterNames.get(cluster);
    const isLocal = decide(
      secret === undefined ? matches(cluster, OWN_CLUSTER.source) : `${secret} == ${literal('in-cluster')}`,
    );
    const name = isLocal ? 'in-cluster' : text(secret ?? filter(cluster, 'slug'));
    spec.destination = { name, namespace: valueAt(spec, 'destination', 'namespace') };
  }
  for (const source of sourcesOf(application)) {
    const url = source.chart === undefined ? undefined : placeholders.codeOf(source.repoURL);
    // The conversion takes a URL with no scheme for a registry, so the scheme must be in plain sight.
    const scheme =
      url &&
      !textAt(source, 'repoURL')?.includes('://') &&
      SCHEMES.find((one) => decide(filter(url, 'hasPrefix', literal(one))));
    if (url && scheme) source.repoURL = scheme + text(filter(url, 'trimPrefix', literal(scheme)));
    for (const parameter of listAt(source, 'helm', 'parameters').filter(isMap)) {
      if (placeholders.codeOf(parameter.name) !== undefined) throw new Error("a Helm parameter's name has a tag");
      const pieces = placeholders.split(textAt(parameter, 'value') ?? '');
      const value = placeholders.codeOf(parameter.value);
      if (
        value === undefined ||
        parameter.forceString === true ||
        pieces.some((piece) => typeof piece === 'string' && /\D/.test(piece))
      )
        continue;
      const printed = filter(value, 'string');
      parameter.value = placeholders.add({
        code: `(${printed} | fromYaml) if ${matches(printed, TYPED)} else (${printed})`,
        isTyped: true,
      });
    }
  }
}
