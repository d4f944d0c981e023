import type { App } from '../api/app.ts';
import { messageOf } from '../api/failure.ts';
import type { HealthRule } from '../api/health-rule.ts';
import type { KubeObject } from '../api/object.ts';
import type { AppStatus } from '../api/status.ts';
import { judge } from '../apply/health/judge.ts';
import { HEALTHY, progressing, type Health } from '../apply/health/verdict.ts';
import { hasHookMark } from '../apply/hooks/marks.ts';
import { HEALTH_RULES } from '../kube/resources.ts';
import type { ClusterReader } from './reader.ts';
import { objectNameOf } from './view/summary.ts';
import { nameKey } from './view/tree.ts';

/**
 * The health of an App's own objects, as the agent reported it: the agent knows rules, logs and past crashes that a
 * user may not. Hooks, and what the status has no room for, are judged here by the same code.
 */
export async function healthsOf(
  reader: ClusterReader,
  owned: readonly KubeObject[],
  app: App | undefined,
  status: AppStatus,
): Promise<Map<KubeObject, Health>> {
  const { components = [] } = status;
  const reported = new Map(components.map((component) => [nameKey(component), component]));
  // The status lists unhealthy objects first. If its last entry is healthy, so is every object that it omits.
  const isRestHealthy = totalOf(status) > components.length && components.at(-1)?.health === 'Healthy';
  const [options] = (app?.spec.deploy ?? []).map(({ apply, kapp }) => apply ?? kapp);
  let healthRules: readonly HealthRule[] | undefined;
  const healths = new Map<KubeObject, Health>();
  for (const object of owned) {
    const component = reported.get(nameKey(objectNameOf(object)));
    if (component !== undefined) healths.set(object, { state: component.health, message: component.message });
    else if (isRestHealthy && !hasHookMark(object) && !object.metadata.deletionTimestamp) healths.set(object, HEALTHY);
    else {
      healthRules ??= await listRules(reader);
      // A rule may quote any field, and which Secrets that could repeat is not known yet. So its quote is left out.
      const judged = judge(object, { healthChecks: options?.healthChecks, healthRules, mask: async () => '' });
      healths.set(object, await judged.catch((error: unknown) => progressing(messageOf(error))));
    }
  }
  return healths;
}

/** How many objects the App has. Its status lists only the first. */
export function totalOf({ componentsReady = '0/0' }: AppStatus): number {
  return Number(componentsReady.split('/')[1]);
}

async function listRules(reader: ClusterReader): Promise<readonly HealthRule[]> {
  const isServed = reader.apis.find(HEALTH_RULES.apiVersion, HEALTH_RULES.kind) !== undefined;
  return (isServed ? await reader.list<HealthRule & KubeObject>(HEALTH_RULES, {}, true) : undefined) ?? [];
}
