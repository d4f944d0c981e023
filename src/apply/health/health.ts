import { listAt, numberAt, textAt } from '../../api/json.ts';
import { conditionOf } from '../../api/live-status.ts';
import { FINALIZER } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { GATE_REASONS } from '../../api/status.ts';
import { ttlOf } from '../hooks/marks.ts';
import { tierOf } from '../plan/order.ts';
import { CRD_KIND } from '../protection.ts';
import { failed, HEALTHY, NOT_OBSERVED, progressing, type Health } from './verdict.ts';
import {
  daemonSetHealth,
  deploymentHealth,
  jobHealth,
  podHealth,
  replicaSetHealth,
  statefulSetHealth,
} from './workloads.ts';

/** How long a new custom object may go without a status before it is assumed that none will come. */
export const STATUS_GRACE_MS = 5000;

export const AWAITING_STATUS = progressing('its controller has not reported a status yet');

type Rule = (object: KubeObject) => Health;

/** For kinds whose controller always reports the generation that it saw. */
function onceObserved(rule: Rule): Rule {
  return (object) => (numberAt(object, 'status', 'observedGeneration') === undefined ? NOT_OBSERVED : rule(object));
}

function byCondition(type: string): Rule {
  return (object) => {
    const condition = conditionOf(object, type);
    return condition?.isTrue ? HEALTHY : progressing(condition?.text ?? `it is not ${type} yet`);
  };
}

const RULES: Readonly<Record<string, Rule>> = {
  'Deployment.apps': onceObserved(deploymentHealth),
  'StatefulSet.apps': onceObserved(statefulSetHealth),
  'DaemonSet.apps': onceObserved(daemonSetHealth),
  'ReplicaSet.apps': onceObserved(replicaSetHealth),
  ReplicationController: onceObserved(replicaSetHealth),
  'Job.batch': jobHealth,
  Pod: podHealth,
  Service: serviceHealth,
  PersistentVolumeClaim: claimHealth,
  [CRD_KIND]: crdHealth,
  'APIService.apiregistration.k8s.io': byCondition('Available'),
  'App.towline.dev': onceObserved(standardHealth),
  'PredefinedApp.towline.dev': onceObserved(standardHealth),
  'AppDefinition.towline.dev': onceObserved(standardHealth),
};

/** Health that comes before a rule: the object is terminating, or its status is of an older generation. */
export function preemptingHealth(object: KubeObject): Health | undefined {
  if (object.metadata.deletionTimestamp !== undefined) return progressing(describeTerminating(object));
  return isOutdated(object, numberAt(object, 'status', 'observedGeneration')) ? NOT_OBSERVED : undefined;
}

/** The health of an object of a built-in kind, or of one of Towline's own. */
export function builtInHealth(object: KubeObject): Health {
  if (isExpiringJob(object)) return jobHealth(object);
  if (object.metadata.deletionTimestamp !== undefined) return progressing(describeTerminating(object));
  const rule = builtInRuleOf(object);
  return rule === undefined ? HEALTHY : (preemptingHealth(object) ?? rule(object));
}

export function isCustom(object: KubeObject): boolean {
  return builtInRuleOf(object) === undefined && tierOf(object) === 'custom';
}

/** An instance of an AppDefinition can be of any kind, and is known by Towline's finalizer. */
function builtInRuleOf(object: KubeObject): Rule | undefined {
  const isInstance = object.metadata.finalizers?.includes(FINALIZER);
  return RULES[kindKeyOf(object)] ?? (isInstance ? onceObserved(standardHealth) : undefined);
}

/** A finished Job keeps its result while its TTL removes it. */
function isExpiringJob(object: KubeObject): boolean {
  return ttlOf(object) !== undefined && ['Complete', 'Failed'].some((type) => conditionOf(object, type)?.isTrue);
}

export function describeTerminating(object: KubeObject): string {
  const finalizers = [...(object.metadata.finalizers ?? []), ...listAt(object, 'spec', 'finalizers')];
  return `it is being deleted${finalizers.length > 0 ? `, and waits for the finalizer ${finalizers.join(', ')}` : ''}`;
}

function isOutdated({ metadata: { generation } }: KubeObject, observed: number | undefined): boolean {
  return observed !== undefined && generation !== undefined && observed < generation;
}

function standardHealth(object: KubeObject): Health {
  const [stalled, reconciling] = [conditionOf(object, 'Stalled'), conditionOf(object, 'Reconciling')];
  const ready = conditionOf(object, 'Ready') ?? conditionOf(object, 'Available');
  if (isOutdated(object, (stalled?.isTrue ? stalled : ready)?.observedGeneration)) return NOT_OBSERVED;
  if (stalled?.isTrue) return failed(stalled.text);
  if (reconciling?.isTrue) {
    return {
      ...progressing(reconciling.text),
      ...(GATE_REASONS.has(reconciling.reason) && { isGated: true }),
    };
  }
  return ready === undefined || ready.isTrue ? HEALTHY : progressing(ready.text);
}

function serviceHealth(object: KubeObject): Health {
  const hasAddress = listAt(object, 'status', 'loadBalancer', 'ingress').length > 0;
  const waiting = textAt(object, 'spec', 'type') === 'LoadBalancer' && !hasAddress;
  return waiting ? progressing('its load balancer has no address yet') : HEALTHY;
}

export const UNBOUND = progressing('it is not bound to a volume');

function claimHealth(object: KubeObject): Health {
  const phase = textAt(object, 'status', 'phase');
  if (phase === 'Lost') return failed('its volume is lost');
  return phase === 'Bound' ? HEALTHY : UNBOUND;
}

function crdHealth(object: KubeObject): Health {
  const names = conditionOf(object, 'NamesAccepted');
  return names?.isTrue === false ? failed(names.text) : byCondition('Established')(object);
}
