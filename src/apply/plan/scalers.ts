import { textAt } from '../../api/json.ts';
import { groupOf, kindKeyOf, objectKey, type KubeObject, type RenderedObject } from '../../api/object.ts';
import { namespaceFor, type Placement } from './placement.ts';

const AUTOSCALER_KIND = 'HorizontalPodAutoscaler.autoscaling';

export function autoscaledKeys(objects: readonly RenderedObject[], placement: Placement): Set<string> {
  const autoscalers = objects.filter(({ manifest }) => kindKeyOf(manifest) === AUTOSCALER_KIND);
  return new Set(autoscalers.map((object) => scaleTargetKey(object.manifest, namespaceFor(object, placement))));
}

export function scaleTargetKey(autoscaler: KubeObject, namespace: string): string {
  const target = (field: string): string => textAt(autoscaler, 'spec', 'scaleTargetRef', field) ?? '';
  return objectKey({ group: groupOf(target('apiVersion')), kind: target('kind'), namespace, name: target('name') });
}
