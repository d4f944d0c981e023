import { listAt, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import { groupOf, kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { referencesAt, type Reference } from '../../../../api/references.ts';
import { applyOptionsOf } from '../../../../api/spec/deploy.ts';
import { namespaceName } from '../../../../api/spec/fields.ts';
import { renderReferencesOf } from '../../../../api/spec/secret-uses.ts';
import { namespaceFor } from '../../../../apply/plan/placement.ts';
import { messageOf } from '../../../../api/failure.ts';
import { isApp } from '../../../../client/kinds.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { releaseNameOf } from '../../../../render/request.ts';
import type { Lookup } from '../checkout/chart-questions.ts';
import type { Attempt, Renders } from '../checkout/renders.ts';
import type { NamedDraft } from '../tool.ts';
import type { Kinds } from './kinds.ts';

const PARALLEL_CHILDREN = 4;
const MAX_DESCENDANTS = 5000;
const UPGRADE = { revision: 2, isUpgrade: true };

/** A rendered object, and the namespace that it goes to if its kind has one. */
export interface Placed {
  manifest: KubeObject;
  namespace: string;
}

/** What an App deploys, as far as that can be told without its cluster. */
export interface Estimate {
  objects: Placed[];
  /** What its charts may render instead, as an upgrade and in a cluster that has the APIs which they test for. */
  possible: Placed[];
  lookups: Lookup[];
  /** The namespaces of its Helm releases. */
  releases: string[];
  /** The Secrets and ConfigMaps that were taken as empty. */
  missing: Reference[];
  children: { app: KubeObject; estimate: Estimate }[];
  /** Why the objects are not known. With `isFault`, the agent could not render them either. */
  unknown?: { why: string; isFault: boolean };
}

export const NOTHING: Estimate = { objects: [], possible: [], lookups: [], releases: [], missing: [], children: [] };

export async function estimateOf(
  app: NamedDraft,
  given: readonly KubeObject[],
  context: { renders: Renders; kinds: Kinds },
  seen = new Set<string>(),
): Promise<Estimate> {
  const { renders, kinds } = context;
  const standIns = standInsFor(app.spec, given);
  const inputs = [...given, ...standIns];
  const missing = standIns.map(({ kind, metadata }) => ({ kind, name: metadata.name }) as Reference);
  const first = await renders.attempt(app, inputs);
  const tested = new Set(first.questions.flatMap(({ apiVersions }) => apiVersions));
  const groupVersions = [...tested].filter((version) => kinds.has(groupOf(version))).sort();
  const isRetried = first.questions.length > 0;
  const second = isRetried
    ? await renders.attempt(app, inputs, { cluster: { groupVersions }, release: UPGRADE })
    : first;
  const main = first.state === 'rendered' || second.state !== 'rendered' ? first : second;
  const lookups = first.questions.flatMap((questions) => questions.lookups);
  if (main.state !== 'rendered') {
    // A stand-in for a secret, or a look-up that found nothing, may be what the render failed on.
    const hadStandIns =
      missing.length > 0 || given.some(({ kind }) => kind === 'Secret') || stepsOf(app.spec).some(isSops);
    return { ...NOTHING, unknown: { why: main.why, isFault: main.state === 'failed' && !hadStandIns } };
  }
  let objects: Placed[], possible: Placed[];
  try {
    [objects, possible] = [placed(app, main), second === main ? [] : placed(app, second)];
  } catch (error) {
    return { ...NOTHING, unknown: { why: messageOf(error), isFault: false } };
  }
  const isNew = (key: string): boolean => !seen.has(key) && seen.add(key).size > 0;
  const apps = objects.filter(
    ({ manifest, namespace }) => isApp(manifest) && isNew(`${namespace}/${manifest.metadata.name}`),
  );
  if (seen.size > MAX_DESCENDANTS) {
    return { ...NOTHING, unknown: { why: `it leads to more than ${MAX_DESCENDANTS} Apps`, isFault: true } };
  }
  const children = await mapLimited(apps, PARALLEL_CHILDREN, async ({ manifest, namespace }) => {
    const child = { name: manifest.metadata.name, namespace, spec: (manifest.spec ?? {}) as JsonMap };
    const metadata = { ...manifest.metadata, namespace };
    return { app: { ...manifest, metadata }, estimate: await estimateOf(child, given, context, seen) };
  });
  return { objects, possible, lookups, releases: main.releases, missing, children };
}

/** The estimate and those of all Apps below it. */
export function familyOf(estimate: Estimate): Estimate[] {
  return [estimate, ...estimate.children.flatMap((child) => familyOf(child.estimate))];
}

/** The Apps that an App deploys, those that they deploy, and so on. */
export function descendantsOf(estimate: Estimate): Estimate['children'] {
  return familyOf(estimate).flatMap(({ children }) => children);
}

/** Each Secret and ConfigMap that a spec names, with the part of the spec that names it. */
export function referenceFieldsOf(spec: JsonMap): (Reference & { field: JsonMap })[] {
  return referencesAt(spec, '').map(({ kind, name, where }) => {
    return { kind, name, field: valueAt(spec, ...where.split(/[.[\]]+/).filter(Boolean)) as JsonMap };
  });
}

function placed({ name, namespace = 'default' }: NamedDraft, attempt: Attempt): Placed[] {
  if (attempt.state !== 'rendered') return [];
  const { spec } = attempt;
  const defaultNamespace = releaseNameOf({ metadata: { name, namespace }, spec }).namespace;
  const placement = { owner: { name, namespace, remote: false }, defaultNamespace, options: applyOptionsOf(spec) };
  return attempt.objects.map((object) => {
    const target = namespaceFor(object, placement);
    if (namespaceName.safeParse(target).success) return { manifest: object.manifest, namespace: target };
    throw new Error(`the namespace of a ${object.manifest.kind} is encrypted or not valid`);
  });
}

function stepsOf(spec: JsonMap): readonly unknown[] {
  return listAt(spec, 'template');
}

function isSops(step: unknown): boolean {
  return valueAt(step, 'sops') !== undefined;
}

/** An empty Secret or ConfigMap for each that the render reads and that the checkout lacks. */
function standInsFor(spec: JsonMap, given: readonly KubeObject[]): KubeObject[] {
  const undecrypted = { ...spec, template: stepsOf(spec).filter((step) => !isSops(step)) } as JsonMap;
  const fields = referenceFieldsOf(undecrypted);
  const wanted = new Map(renderReferencesOf(undecrypted).map((one) => [`${one.kind}/${one.name}`, one]));
  for (const object of given) wanted.delete(`${kindKeyOf(object)}/${object.metadata.name}`);
  return [...wanted.values()].map(({ kind, name }) => {
    const own = fields.filter((one) => one.kind === kind && one.name === name);
    // A key that is one value may be required, or may decide whether an object is rendered.
    const entries = own.flatMap(({ field }) => {
      const key = textAt(field, 'key');
      return key === undefined ? [] : [[key, field.targetPath === undefined ? '' : 'unknown'] as const];
    });
    const data = Object.fromEntries(entries);
    return { apiVersion: 'v1', kind, metadata: { name }, [kind === 'Secret' ? 'stringData' : 'data']: data };
  });
}
