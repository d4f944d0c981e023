// Follows the roots of a cluster. What needs a source or a variable waits until another Kustomization has given it.
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../../../api/failure.ts';
import { textAt } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { compareText } from '../../../../api/wording.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { MissingSource } from './artifact.ts';
import { buildOf } from './build.ts';
import type { Cluster, Deployed } from './cluster.ts';
import { artifactsOf } from './generator.ts';
import { ARTIFACT_GENERATOR, ENCRYPTED, isFluxObject, keyOfObject, KUSTOMIZATION } from './kinds.ts';
import { standInFor } from './missing-source.ts';
import { isParsedByHelm, PARSED } from './values.ts';
import { newReading, UnknownVariable } from './variables.ts';

const MAX_DEPTH = 16;
const MAX_KUSTOMIZATIONS = 5000;
const BUILDS_AT_ONCE = 3;

/** Throws if it must wait. Otherwise it returns the work that it has led to. */
type Task = (isLastTry: boolean) => Promise<Task[]>;

export async function walk(cluster: Cluster, roots: readonly Deployed[]): Promise<void> {
  let builds = 0;

  const admit =
    (deployed: Deployed): Task =>
    async (isLastTry) => {
      settle(deployed, cluster, isLastTry);
      if (!cluster.add(deployed) || deployed.failure !== undefined) return [];
      const kind = kindKeyOf(deployed.object);
      if (kind === KUSTOMIZATION) return [guarded(deployed, cluster, (...rest) => follow(deployed, ...rest))];
      if (kind !== ARTIFACT_GENERATOR) return [];
      const generate: Task = async () =>
        (await artifactsOf(deployed.object, cluster)).map((object) => admit({ object, notes: [] }));
      return [guarded(deployed, cluster, generate)];
    };

  const follow = async (deployed: Deployed, isLastTry: boolean): Promise<Task[]> => {
    if (ancestorsOf(deployed).length >= MAX_DEPTH) throw new Error(`it lies over ${MAX_DEPTH} Kustomizations deep`);
    if (builds >= MAX_KUSTOMIZATIONS) throw new Error(`the cluster has over ${MAX_KUSTOMIZATIONS} Kustomizations`);
    deployed.build = await buildOf(deployed, cluster, isLastTry);
    if (deployed.parent === undefined && replaceRoots(deployed, cluster)) {
      deployed.build = await buildOf(deployed, cluster, true);
    }
    builds++;
    // In another cluster, another Flux reads them.
    return isRemote(deployed) ? [] : childrenOf(deployed).map((child) => admit({ ...child, parent: deployed }));
  };

  let tasks = roots.map(admit);
  for (let isStalled = false; tasks.length > 0;) {
    const tried: Task[] = isStalled ? tasks.slice(0, 1) : tasks;
    const isLastTry: boolean = isStalled;
    const results: (Task[] | undefined)[] = await mapLimited(tried, BUILDS_AT_ONCE, (task) =>
      task(isLastTry).catch((error: unknown) => (mustWait(error) && !isLastTry ? undefined : Promise.reject(error))),
    );
    // After a last try that has led to nothing new, the next task gets its own.
    isStalled = results.every((result) => result === undefined || (isLastTry && result.length === 0));
    tasks = [...results.flatMap((result, index) => result ?? tried[index] ?? []), ...tasks.slice(tried.length)];
  }
}

export function isRemote({ object }: Deployed): boolean {
  return (object.spec as { kubeConfig?: unknown } | undefined)?.kubeConfig !== undefined;
}

export function ancestorsOf({ parent }: Deployed): Deployed[] {
  return parent === undefined ? [] : [parent, ...ancestorsOf(parent)];
}

/** The objects of a Kustomization that other Flux objects may need. A Secret keeps its keys, but none of its values. */
export function childrenOf({ object: kustomization, build }: Deployed): Deployed[] {
  const namespace = textAt(kustomization, 'spec', 'targetNamespace') ?? kustomization.metadata.namespace;
  return (build?.objects ?? []).flatMap((one) => {
    if (!isFluxObject(one) && !['ConfigMap', 'Secret'].includes(kindKeyOf(one))) return [];
    const object: KubeObject = {
      ...one,
      metadata: { ...one.metadata, namespace: one.metadata.namespace ?? namespace },
    };
    for (const field of one.kind === 'Secret' ? ['data', 'stringData'] : []) {
      const textOf = (value: unknown): string =>
        Buffer.from(String(value), field === 'data' ? 'base64' : 'utf8').toString();
      const entries = Object.entries(one[field] ?? {}).map(([key, value]) => [
        key,
        isParsedByHelm(textOf(value)) ? PARSED : '',
      ]);
      object[field] = Object.fromEntries(entries);
    }
    return [{ object, notes: [] }];
  });
}

/** Runs work that needs sources. At the last try, a missing one is looked for elsewhere in the checkout. */
export function guarded(deployed: Deployed, cluster: Cluster, work: Task): Task {
  const task: Task = async (isLastTry) => {
    try {
      return await work(isLastTry);
    } catch (error) {
      if (mustWait(error) && !isLastTry) throw error;
      const standIn = error instanceof MissingSource ? await standInFor(error, deployed, cluster) : undefined;
      if (typeof standIn === 'object' && cluster.add(standIn)) return task(true);
      deployed.failure = typeof standIn === 'string' ? standIn : messageOf(error);
      return [];
    }
  };
  return task;
}

function mustWait(error: unknown): boolean {
  return error instanceof MissingSource || error instanceof UnknownVariable;
}

function settle(deployed: Deployed, cluster: Cluster, isLastTry: boolean): void {
  const reading = newReading(isLastTry);
  try {
    deployed.object = cluster.variables.settled(deployed.object, reading);
  } catch (error) {
    if (mustWait(error) && !isLastTry) throw error;
    deployed.failure = messageOf(error);
  }
  const note = (names: Set<string>, text: string, pauses: boolean): void => {
    if (names.size > 0)
      deployed.notes.push({ field: '', text: `${[...names].sort(compareText).join(', ')}: ${text}`, pauses });
  };
  note(reading.read, "the App has today's value of this variable, and does not follow a change", false);
  note(reading.guessed, 'a Secret or ConfigMap that only the cluster has may give this variable another value', true);
  if (isFluxObject(deployed.object) && JSON.stringify(deployed.object.spec ?? {}).includes(`"${ENCRYPTED}"`)) {
    const text =
      'has secret values, for which the App has the word ENCRYPTED. Read them from a Secret with valuesFrom.';
    deployed.notes.push({ field: 'spec', text, pauses: true });
  }
}

/** A root deploys itself and its source, perhaps with patches. Returns whether that has changed one of them. */
function replaceRoots(root: Deployed, cluster: Cluster): boolean {
  let hasChanged = false;
  for (const child of childrenOf(root)) {
    const known = cluster.objects.get(keyOfObject(child.object));
    if (known === undefined || known.parent !== undefined || (known.build && known !== root)) continue;
    settle(child, cluster, true);
    hasChanged ||= !isDeepStrictEqual(known.object.spec, child.object.spec);
    Object.assign(known, child, { isImplied: false });
  }
  return hasChanged;
}
