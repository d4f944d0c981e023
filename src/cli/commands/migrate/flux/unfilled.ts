// Flux passes no variables down. Some clusters have an admission webhook or a policy that adds them to each
// Kustomization, and no file shows that. An App without them would deploy `${NAME}`, or nothing, in place of a value.
import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { hasMarkMeaning } from '../../../../api/other-tools/read.ts';
import { compareText, someOf } from '../../../../api/wording.ts';
import type { Note } from '../field.ts';
import type { Cluster, Deployed } from './cluster.ts';
import { HELM_RELEASE, isFluxObject, keyOf } from './kinds.ts';
import { keysOf, scopeOf } from './variables.ts';
import { ancestorsOf } from './walk.ts';

/** Notes the variables that an App's objects use, and that only a Kustomization further up is given. */
export function unfilledNotesOf(deployed: Deployed, cluster: Cluster): Note[] {
  const { object, build } = deployed;
  const valuesObjects = listAt(object, 'spec', 'valuesFrom').flatMap(
    (ref) =>
      cluster.objects.get(keyOf(textAt(ref, 'kind') ?? '', object.metadata.namespace, textAt(ref, 'name') ?? '')) ?? [],
  );
  const names =
    kindKeyOf(object) === HELM_RELEASE
      ? [deployed, ...valuesObjects].flatMap(({ object: { kind, metadata }, parent }) => {
          const written = parent?.build?.written?.filter(
            (one) => one.kind === kind && one.metadata.name === metadata.name,
          );
          return parent ? unfilledIn(written ?? [], parent, cluster) : [];
        })
      : unfilledIn(build?.written?.filter((one) => !isFluxObject(one)) ?? [], deployed, cluster);
  if (names.length === 0) return [];
  const list = someOf([...new Set(names)].sort(compareText), 3);
  const text = `It uses ${list}, which its Kustomization is not given. If a webhook adds that postBuild, write it in git and run migrate again.`;
  return [{ field: '', text, pauses: true }];
}

function unfilledIn(objects: readonly KubeObject[], kustomization: Deployed, cluster: Cluster): string[] {
  const givenTo = ({ object }: Deployed): { names: string[]; isWhole: boolean } => {
    const scope = scopeOf(valueAt(object, 'spec', 'postBuild'), object.metadata.namespace);
    const sources = scope?.from.map(({ kind, name }) => cluster.find(kind, scope.namespace, name)) ?? [];
    return {
      names: [...(scope?.fixed.keys() ?? []), ...sources.flatMap(keysOf)],
      isWhole: !sources.includes(undefined),
    };
  };
  const own = givenTo(kustomization);
  const missing = new Set(ancestorsOf(kustomization).flatMap((outer) => givenTo(outer).names));
  for (const name of own.names) missing.delete(name);
  if (!own.isWhole || missing.size === 0) return [];
  const text = JSON.stringify(objects.filter((object) => !hasMarkMeaning(object, 'keep variables')));
  return Array.from(text.matchAll(/(?<!\$)\$\{(\w+)\}/g)).flatMap(([use, name = '']) => (missing.has(name) ? use : []));
}
