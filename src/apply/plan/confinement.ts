import { Failure } from '../../api/failure.ts';
import { describeObject, kindKey } from '../../api/object.ts';
import type { Desired } from './desired.ts';
import type { Placement } from './placement.ts';

/** Throws for an object that a confined App may not deploy. */
export function checkConfinement({ id, origin }: Desired, { options: { confine }, defaultNamespace }: Placement): void {
  if (confine === undefined || id.namespace === defaultNamespace) return;
  if (id.namespace === '' && confine.clusterKinds?.some((kind) => kind === id.kind || kind === kindKey(id))) return;
  throw new Failure({
    stage: 'render',
    reason: 'NotConfined',
    where: `${describeObject(id)} (${origin})`,
    cause:
      id.namespace === ''
        ? `${kindKey(id)} is not among the cluster-scoped kinds that are allowed`
        : `it is outside the namespace ${defaultNamespace}`,
    terminal: true,
  });
}
