import type { App } from '../../../../api/app.ts';
import type { AppSpec } from '../../../../api/spec/app.ts';
import { applyOptionsOf } from '../../../../api/spec/deploy.ts';
import { withoutBookkeeping } from '../../../../apply/diff/report.ts';
import { emptyRender, isEmptyRender } from '../../../../apply/plan/empty.ts';
import { planFor } from '../../../../apply/plan/plan.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import type { PlacedObject } from '../apps.ts';
import type { AppRender } from '../render/renders.ts';
import type { Kinds } from './kinds.ts';
import type { Locator } from './locate.ts';

/** Plans a render as the agent does. Throws the Failure with which the agent would refuse it. */
export async function place(
  { metadata }: App,
  spec: AppSpec,
  { rendered, generated }: AppRender,
  kinds: Kinds,
  locator: Locator,
): Promise<PlacedObject[]> {
  const objects = rendered?.objects ?? [];
  const options = applyOptionsOf(spec);
  if (isEmptyRender(objects) && !options.allowEmpty) throw emptyRender(objects, generated);
  for (const check of options.healthChecks ?? []) (await import('../../../../apply/health/cel.ts')).compile(check);
  kinds.learnFrom(objects);
  const { namespace, name } = metadata;
  // An App with `cluster` may take its namespace from a kubeconfig, which is not known here.
  const defaultNamespace = spec.defaultNamespace ?? (spec.cluster ? (spec.cluster.namespace ?? 'default') : namespace);
  const placement = { owner: { namespace, name, remote: spec.cluster !== undefined }, defaultNamespace, options };
  const plan = await planFor({ objects, placement, change: undefined }, { apis: async () => kinds });
  const planned = new Set([...plan.objects.values(), ...plan.notDeployed.values(), ...[...plan.runs.values()].flat(2)]);
  return mapLimited(
    [...planned].sort((a, b) => a.index - b.index),
    1,
    async (object) => {
      const { manifest, origin, id, key, external, isChartCrd } = object;
      const role = external ? 'external' : plan.objects.get(key) === object ? 'deployed' : 'run';
      return {
        manifest: withoutBookkeeping(manifest),
        origin,
        id,
        key,
        role,
        isChartCrd,
        ...(await locator.object(object)),
      };
    },
  );
}
