import type { App } from '../../api/app.ts';
import { ownerLabels } from '../../api/marks.ts';
import { kindKey, kindKeyOf, type KubeObject } from '../../api/object.ts';
import { recordOf } from '../../api/record.ts';
import { phaseConditionOf } from '../../api/status.ts';
import { parseScope } from '../../apply/scopes.ts';

export const APPLICATION_API_VERSION = 'app.k8s.io/v1beta1';
export const PUBLISHED_LABEL = 'towline.dev/published';

/** The `app.k8s.io` Application for an App. It owns no objects, so deleting it deletes nothing else. */
export function applicationOf(app: App): KubeObject | undefined {
  const { descriptor } = app.spec;
  const { namespace, name, uid = '', deletionTimestamp } = app.metadata;
  if (descriptor === undefined || deletionTimestamp !== undefined || deploysItsOwn(app)) return undefined;
  const scopes = (recordOf(app)?.scopes ?? []).map(parseScope);
  const kinds = new Map(scopes.map(({ group, kind }) => [kindKey({ group, kind }), { group, kind }]));
  const phases: Record<string, string> = { ReconcileSucceeded: 'Succeeded', ReconcileFailed: 'Failed' };
  return {
    apiVersion: APPLICATION_API_VERSION,
    kind: 'Application',
    metadata: {
      namespace,
      name,
      labels: { [PUBLISHED_LABEL]: 'true' },
      ownerReferences: [{ apiVersion: app.apiVersion, kind: app.kind, name, uid, controller: true }],
    },
    spec: {
      descriptor,
      selector: { matchLabels: ownerLabels(app.metadata) },
      componentKinds: [...kinds.values()],
      assemblyPhase: phases[phaseConditionOf(app.status)?.type ?? ''] ?? 'Pending',
    },
  };
}

/** Some charts contain an Application named after the release, which ours would conflict with. */
function deploysItsOwn({ metadata, spec, status }: App): boolean {
  const components = spec.cluster === undefined ? (status?.components ?? []) : [];
  return components.some(
    (object) =>
      kindKeyOf(object) === 'Application.app.k8s.io' &&
      object.namespace === metadata.namespace &&
      object.name === metadata.name,
  );
}
