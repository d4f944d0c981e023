import type { App } from '../../api/app.ts';
import type { Instance } from '../../api/definition.ts';
import { phaseConditionOf } from '../../api/status.ts';

/** Why an instance cannot be synced: its definition refuses its values, although its App is fine with the old ones. */
export function instanceRefusalOf({ metadata, status }: App | Instance, app: App): string | undefined {
  const [own, ofApp] = [phaseConditionOf(status), phaseConditionOf(app.status)];
  const isRefused =
    status?.observedGeneration === metadata.generation &&
    own?.type === 'ReconcileFailed' &&
    ['Invalid', 'NamespaceNotAllowed'].includes(own.reason);
  return isRefused && ofApp?.type !== own.type ? own.message : undefined;
}
