import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../api/failure.ts';
import { listAt, textAt, valueAt } from '../../api/json.ts';
import { describeObject, idOf, kindKeyOf, objectKey, type KubeObject, type RenderedObject } from '../../api/object.ts';
import { foreignHookOf } from '../../api/other-tools/hooks.ts';
import { pauses } from '../../host/concurrency.ts';
import type { ApiResources, Discovery, ServedResource } from '../../kube/discovery.ts';
import { stampedForChange } from '../hooks/change.ts';
import { runOrder, runsOf, runsToCompletion } from '../hooks/marks.ts';
import { CRD_KIND } from '../protection.ts';
import { scopeKey } from '../scopes.ts';
import { checkConfinement } from './confinement.ts';
import { desiredOf, type Desired } from './desired.ts';
import { withPublishedDigests, type Keying } from './keying.ts';
import type { Placement } from './placement.ts';
import { autoscaledKeys, targetingKinds } from './scalers.ts';
import { applyOrder } from './order.ts';

/** How old the cached discovery may be when it lacks a kind. */
export const MAX_DISCOVERY_AGE_MS = 500;

export interface PlanInput {
  objects: readonly RenderedObject[];
  placement: Placement;
  /** Hooks run once for each value of this. */
  change: string | undefined;
  keying?: Keying;
  isRollback?: boolean;
}

export interface PlannedObject extends Desired {
  /** Its position among the rendered objects. */
  index: number;
  scope: string;
  /** Unlike a keyed `digest`, it is the same in every App. It is never published. */
  unkeyedDigest: string;
  /** Undefined for a kind that the cluster does not serve. */
  resource: ServedResource | undefined;
  /** The key of the CRD in the same plan that defines its kind. */
  definedBy?: string;
  /** The kinds of the scalers and the like in the same plan that target it. */
  targetedBy?: readonly string[];
}

/** What is applied, and in which order. */
export interface ApplyPlan {
  objects: ReadonlyMap<string, PlannedObject>;
  /** Waves, each a list of tiers. */
  waves: PlannedObject[][][];
  /** The hooks of each event and the steps of each plan, in groups that run one after another. */
  runs: ReadonlyMap<string, PlannedObject[][]>;
  /** The objects that are neither deployed nor pruned: hooks, known or not, the steps of plans, and the Jobs of a rollback. */
  notDeployed: ReadonlyMap<string, PlannedObject>;
  /** The cluster did not serve some kind, so the plan is made again for each attempt. */
  hasUnknownKinds: boolean;
}

export interface Definition {
  key: string;
  resource: ServedResource;
}

export async function planFor(
  input: PlanInput,
  discovery: Pick<Discovery, 'apis'>,
  refreshed?: ApiResources,
): Promise<ApplyPlan> {
  const { objects: rendered, placement, isRollback } = input;
  const change = input.keying?.unkeyedChange ?? input.change;
  const { options } = placement;
  const runNames = rendered.map(runsOf);
  const definitions = new Map(rendered.flatMap(({ manifest }) => definitionsIn(manifest)));
  const resourceIn = (apis: ApiResources, { apiVersion, kind }: KubeObject): ServedResource | undefined =>
    definitions.get(`${apiVersion} ${kind}`)?.resource ?? apis.find(apiVersion, kind);
  const cached = refreshed ?? (await discovery.apis());
  const isCacheEnough = refreshed !== undefined || rendered.every(({ manifest }) => resourceIn(cached, manifest));
  const apis = isCacheEnough ? cached : await discovery.apis(MAX_DISCOVERY_AGE_MS);

  const autoscaled = autoscaledKeys(rendered, placement);
  const targeting = targetingKinds(rendered, placement);
  const objects = new Map<string, PlannedObject>();
  const notDeployed = new Map<string, PlannedObject>();
  const unused: PlannedObject[] = [];
  const runs = new Map<string, Map<string, PlannedObject>>();
  const pause = pauses();
  for (const [index, object] of rendered.entries()) {
    const manifest = change === undefined ? object.manifest : stampedForChange(object.manifest, change);
    const resource = resourceIn(apis, manifest);
    const known = resource ?? apis.versionsOf(idOf(manifest))[0];
    // A kind that is not served yet may turn out to have no namespace to map.
    const placed = known ? placement : { ...placement, options: { ...options, mapNs: undefined } };
    const desired = desiredOf({ ...object, manifest }, known?.namespaced ?? true, placed, autoscaled);
    checkConfinement(desired, placement);
    const definedBy = definitions.get(`${manifest.apiVersion} ${manifest.kind}`)?.key;
    const planned = {
      ...(await withPublishedDigests(desired, object.manifest, input)),
      index,
      unkeyedDigest: desired.digest,
      scope: scopeKey(desired.id),
      resource,
      definedBy,
      targetedBy: targeting.get(desired.key),
    };
    const names = planned.external === 'leftOut' ? [] : runNames[index];
    const hasUnknownEvent = names?.length === 0 && foreignHookOf(manifest)?.unknown !== undefined;
    if (planned.external === 'leftOut' || hasUnknownEvent) unused.push(planned);
    // An old migration must not meet newer data, so a rollback leaves Jobs as they are.
    else if (isRollback && runsToCompletion(manifest)) notDeployed.set(planned.key, planned);
    else if (names === undefined) add(objects, planned);
    for (const name of names ?? []) {
      runs.set(name, add(runs.get(name) ?? new Map<string, PlannedObject>(), planned));
      notDeployed.set(planned.key, planned);
    }
    await pause();
  }
  const hasUnknownKinds = [...objects.values(), ...notDeployed.values()].some(({ resource }) => resource === undefined);
  // None of these is pruned. One that is left out is visited to be released, if the cluster serves its kind.
  for (const planned of unused) {
    if (objects.has(planned.key) || notDeployed.has(planned.key)) continue;
    (planned.external === 'leftOut' && planned.resource ? objects : notDeployed).set(planned.key, planned);
  }
  const waves = applyOrder([...objects.values()]);
  await pause();
  return {
    objects,
    waves,
    runs: new Map([...runs].map(([name, run]) => [name, runOrder([...run.values()])])),
    notDeployed,
    hasUnknownKinds,
  };
}

/** Identical objects are one. */
function add(objects: Map<string, PlannedObject>, planned: PlannedObject): Map<string, PlannedObject> {
  const twin = objects.get(planned.key);
  if (twin === undefined) return objects.set(planned.key, planned);
  if (isDeepStrictEqual(twin.manifest, planned.manifest)) return objects;
  throw duplicate(twin, planned);
}

/** The kinds that a CRD serves, by `apiVersion kind`. */
export function definitionsIn(crd: KubeObject): [string, Definition][] {
  if (kindKeyOf(crd) !== CRD_KIND) return [];
  const key = objectKey({ ...idOf(crd), namespace: '' });
  const spec = (...path: string[]): string => textAt(crd, 'spec', ...path) ?? '';
  return listAt(crd, 'spec', 'versions')
    .filter((version) => valueAt(version, 'served') === true)
    .map((version) => {
      const resource: ServedResource = {
        apiVersion: `${spec('group')}/${textAt(version, 'name') ?? ''}`,
        kind: spec('names', 'kind'),
        plural: spec('names', 'plural'),
        namespaced: spec('scope') !== 'Cluster',
        hasStatus: Boolean(valueAt(version, 'subresources', 'status')),
        stored: true,
      };
      return [`${resource.apiVersion} ${resource.kind}`, { key, resource }];
    });
}

function duplicate(first: Desired, second: Desired): Failure {
  return new Failure({
    stage: 'render',
    reason: 'DuplicateObject',
    where: second.origin,
    cause: `${describeObject(second.id)} is also in ${first.origin}`,
    hint: 'The two differ. Remove or rename one of them.',
    terminal: true,
  });
}
