import { APP_API_VERSION } from '../../../../api/app.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { tierOf } from '../../../../apply/plan/order.ts';
import type { CheckedApp, Side } from '../apps.ts';

/** The user of a kubeconfig, or whoever applies objects by hand. It gets all rights, and policies judge it. */
export const UNKNOWN_USER = 'towline-sandbox-user';

/** For each scope, an App with no label that stands for the person who sets the cluster up for its roots. */
export function byHandIn({ apps }: Side): CheckedApp[] {
  const scopes = new Map(apps.flatMap(({ scope, beside }) => (beside === undefined ? [] : [[scope, beside] as const])));
  const metadata = { namespace: 'default', name: UNKNOWN_USER };
  const manifest = { apiVersion: APP_API_VERSION, kind: 'App', metadata, spec: { fetch: [] } };
  return [...scopes].map(([scope, beside]): CheckedApp => {
    const objects = new Map(beside.filter((one) => preparesCluster(one.manifest)).map((one) => [one.key, one]));
    return { label: '', manifest, scope, home: '', target: '', outcome: 'rendered', objects: [...objects.values()] };
  });
}

export function isByHand({ label }: CheckedApp): boolean {
  return label === '';
}

/** No App's check needs the other kinds, and beside a root they may be patches, encrypted, or a cluster's credentials. */
function preparesCluster(manifest: KubeObject): boolean {
  return tierOf(manifest) !== 'workload' && !['Secret', 'Service'].includes(kindKeyOf(manifest));
}
