// Towline 0.1 put a chart's objects into the App's default namespace, whatever `helmTemplate.namespace` said. Moving
// them would delete them, so an App that it deployed keeps that placement until its user changes either namespace.
import type { App } from '../../api/app.ts';
import { digestOf } from '../../api/json.ts';
import { isUnkeyedId } from '../../api/record-keys.ts';
import type { DeployRecord } from '../../api/record.ts';

/** Undefined if no chart of the App has a namespace of its own. */
export function placementDigestOf({ spec }: App): string | undefined {
  const namespaces = [...new Set(spec.template?.flatMap(({ helmTemplate }) => helmTemplate?.namespace ?? []))].sort();
  const defaultNamespace = spec.defaultNamespace ?? spec.cluster?.namespace;
  return namespaces.length > 0 ? digestOf([namespaces, defaultNamespace]).slice(0, 12) : undefined;
}

export function keepsFormerPlacement({ deploys, formerPlacement }: DeployRecord, app: App): boolean {
  // `towline diff` may see a record that the agent has not migrated yet.
  return (
    isUnkeyedId(deploys?.[0]?.release) || (formerPlacement !== undefined && formerPlacement === placementDigestOf(app))
  );
}
