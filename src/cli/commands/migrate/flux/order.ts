// Flux orders by nesting and by `dependsOn`. A flat tree of Apps has only `dependsOn`.
import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import { groupOf, kindKeyOf } from '../../../../api/object.ts';
import { MAX_DEPENDENCIES } from '../draft.ts';
import type { Cluster, Deployed } from './cluster.ts';
import { HELM_RELEASE, isDeployer, keyOf } from './kinds.ts';
import { ancestorsOf } from './walk.ts';

/** For each object that has an App, the others that it waits for. `isActive` is false for a paused App or none. */
export function orderOf(
  cluster: Cluster,
  withApps: readonly Deployed[],
  isActive: (deployed: Deployed) => boolean,
): Map<Deployed, Deployed[]> {
  const children = new Map<Deployed | undefined, Deployed[]>();
  for (const one of cluster.objects.values()) {
    if (!children.has(one.parent)) children.set(one.parent, []);
    if (isDeployer(one.object)) children.get(one.parent)?.push(one);
  }
  const named = ({ object }: Deployed, field: string): Deployed[] =>
    listAt(object, 'spec', field).flatMap((entry) => {
      const ownKind = `${textAt(entry, 'kind')}.${groupOf(textAt(entry, 'apiVersion') ?? '')}`;
      const namespace = textAt(entry, 'namespace') ?? object.metadata.namespace;
      const key = keyOf(field === 'dependsOn' ? kindKeyOf(object) : ownKind, namespace, textAt(entry, 'name') ?? '');
      const found = cluster.objects.get(key);
      return found && isDeployer(found.object) ? [found] : [];
    });
  const gatesOf = (one: Deployed): Deployed[] => [one, ...ancestorsOf(one)].flatMap((at) => named(at, 'dependsOn'));
  /** The Apps that are Ready once all these objects are. */
  const appsBehind = (starts: readonly Deployed[]): Deployed[] => {
    const all = new Set(starts);
    for (const one of all) {
      const waits = valueAt(one.object, 'spec', 'wait') === true;
      const inner = (children.get(one) ?? []).filter(({ object }) => waits || kindKeyOf(object) === HELM_RELEASE);
      const checked = waits ? [] : named(one, 'healthChecks');
      const isPassedOn =
        !isActive(one) && ![...inner, ...checked].some((other) => isActive(other) && other.parent === one);
      for (const next of [...inner, ...checked, ...(isPassedOn ? gatesOf(one) : [])]) all.add(next);
    }
    return [...all].filter(isActive);
  };

  const after = new Map(withApps.map((one) => [one, new Set<Deployed>()]));
  const reachableFrom = (starts: Iterable<Deployed>): Set<Deployed> => {
    const all = new Set(starts);
    for (const one of all) for (const next of after.get(one) ?? []) all.add(next);
    return all;
  };
  // What an object names itself comes first, so that only what follows from nesting gives way to avoid a cycle.
  const stages = [
    (one: Deployed) => named(one, 'dependsOn').filter(isActive),
    (one: Deployed) => appsBehind(gatesOf(one)),
  ];
  for (const [stage, neededBy] of stages.entries()) {
    for (const [one, needed] of after) {
      for (const other of neededBy(one)) {
        if (needed.has(other)) continue;
        if (!reachableFrom([other]).has(one)) needed.add(other);
        else if (stage === 0)
          note(one, `names ${other.object.metadata.name}, which waits for it in turn. That is left out.`);
      }
    }
  }
  for (const one of withApps) noteUnmet(one, named(one, 'dependsOn'));
  return new Map(
    Array.from(after, ([one, needed]) => {
      if (needed.size <= MAX_DEPENDENCIES) return [one, [...needed]];
      const implied = reachableFrom([...needed].flatMap((other) => [...(after.get(other) ?? [])]));
      const direct = [...needed].filter((other) => !implied.has(other));
      if (direct.length > MAX_DEPENDENCIES)
        note(one, `leads to ${direct.length} Apps, and the App waits for ${MAX_DEPENDENCIES} of them`);
      return [one, direct.slice(0, MAX_DEPENDENCIES)];
    }),
  );
}

function noteUnmet(one: Deployed, found: readonly Deployed[]): void {
  for (const entry of listAt(one.object, 'spec', 'dependsOn')) {
    const name = textAt(entry, 'name');
    const other = found.find(({ object }) => object.metadata.name === name);
    if (other === undefined) note(one, `names ${name}, which no root leads to. The App does not wait for it.`);
    else if (other.failure !== undefined) note(one, `names ${name}, which has no App. The App does not wait for it.`);
    else if (valueAt(other.object, 'spec', 'suspend'))
      note(one, `names ${name}, which is suspended. The App does not wait for it.`);
  }
}

function note({ notes }: Deployed, text: string): void {
  notes.push({ field: 'spec.dependsOn', text, pauses: false });
}
