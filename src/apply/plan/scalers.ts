import { textAt } from '../../api/json.ts';
import {
  groupOf,
  kindKeyOf,
  objectKey,
  type KubeObject,
  type ObjectId,
  type RenderedObject,
} from '../../api/object.ts';
import { CANARY_KIND, ROLLOUT_KIND } from '../fields/controllers.ts';
import { namespaceFor, type Placement } from './placement.ts';

const AUTOSCALER_KIND = 'HorizontalPodAutoscaler.autoscaling';

interface Scaler {
  /** The field managers that it scales with. They count only where its objects cannot be listed. */
  managers: readonly string[];
  /** Default: `scaleTargetRef`. */
  reference?: string;
}

/** Scalers that set `replicas` themselves, and not only through a HorizontalPodAutoscaler. docs/drift.md lists them. */
export const SCALERS: Readonly<Record<string, Scaler>> = {
  'ScaledObject.keda.sh': { managers: ['keda'] },
  'WatermarkPodAutoscaler.datadoghq.com': { managers: ['wpa-controller', 'manager', 'watermarkpodautoscaler'] },
  'DatadogPodAutoscaler.datadoghq.com': { managers: ['datadog-cluster-agent'], reference: 'targetRef' },
  'CronHorizontalPodAutoscaler.autoscaling.alibabacloud.com': { managers: ['kubernetes-cronhpa-controller'] },
  'CustomPodAutoscaler.custompodautoscaler.com': { managers: ['custom-pod-autoscaler'] },
};

/** Scalers copy the HorizontalPodAutoscaler's `scaleTargetRef`, so any kind that is named like one is looked at. */
export function isCustomScaler(kind: string): boolean {
  return kind !== AUTOSCALER_KIND && /scal(er|ed|ing)|hpa/i.test(kind);
}

export function autoscaledKeys(objects: readonly RenderedObject[], placement: Placement): Set<string> {
  const autoscalers = objects.filter(({ manifest }) => kindKeyOf(manifest) === AUTOSCALER_KIND);
  return new Set(autoscalers.map((object) => scaleTargetKey(object.manifest, namespaceFor(object, placement))));
}

/**
 * For the key of each object that another scaler, a Canary or a Rollout targets, their kinds. Unlike a
 * HorizontalPodAutoscaler, they leave their target's digest as it is.
 */
export function targetingKinds(objects: readonly RenderedObject[], placement: Placement): Map<string, string[]> {
  const kinds = new Map<string, string[]>();
  for (const object of objects) {
    for (const target of targetsOf(object.manifest)) {
      const key = objectKey({ ...target, namespace: namespaceFor(object, placement) });
      kinds.set(key, [...new Set(kinds.get(key)).add(kindKeyOf(object.manifest))]);
    }
  }
  return kinds;
}

export function scaleTargetKey(scaler: KubeObject, namespace: string): string {
  return objectKey({ ...targetAt(scaler, SCALERS[kindKeyOf(scaler)]?.reference ?? 'scaleTargetRef'), namespace });
}

type Target = Omit<ObjectId, 'namespace'>;

function targetsOf(object: KubeObject): Target[] {
  const kind = kindKeyOf(object);
  if (kind === CANARY_KIND) {
    const workload = targetAt(object, 'targetRef');
    return [workload, { group: '', kind: 'Service', name: textAt(object, 'spec', 'service', 'name') || workload.name }];
  }
  if (kind === ROLLOUT_KIND) {
    const scaleDown = textAt(object, 'spec', 'workloadRef', 'scaleDown') || 'never';
    return scaleDown === 'never' ? [] : [targetAt(object, 'workloadRef')];
  }
  const target = targetAt(object, SCALERS[kind]?.reference ?? 'scaleTargetRef');
  return isCustomScaler(kind) && target.name !== '' ? [target] : [];
}

function targetAt(object: KubeObject, reference: string): Target {
  const field = (name: string): string => textAt(object, 'spec', reference, name) ?? '';
  // KEDA's target is a Deployment by default.
  const [apiVersion, kind] = kindKeyOf(object) === AUTOSCALER_KIND ? ['', ''] : ['apps/v1', 'Deployment'];
  return { group: groupOf(field('apiVersion') || apiVersion), kind: field('kind') || kind, name: field('name') };
}
