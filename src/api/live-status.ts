// Reads the status of a live object of any kind that follows Kubernetes' API conventions.
import { listAt, numberAt, textAt } from './json.ts';

interface ObservedCondition {
  type: string;
  isTrue: boolean;
  reason: string;
  /** The reason and the message together. */
  text: string;
  observedGeneration?: number;
}

export function conditionOf(object: unknown, type: string): ObservedCondition | undefined {
  const found = listAt(object, 'status', 'conditions').find((condition) => textAt(condition, 'type') === type);
  if (found === undefined) return undefined;
  const reason = textAt(found, 'reason') ?? '';
  const status = textAt(found, 'status');
  return {
    type,
    isTrue: status === 'True',
    reason,
    text: [reason, textAt(found, 'message')].filter(Boolean).join(': ') || `${type} is ${status ?? 'unknown'}`,
    observedGeneration: numberAt(found, 'observedGeneration'),
  };
}

/** A counter such as `readyReplicas`, which Kubernetes leaves out when it is 0. */
export function countOf(object: unknown, field: string): number {
  return numberAt(object, 'status', field) ?? 0;
}
