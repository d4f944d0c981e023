// Towline 0.1 put a chart's objects into the App's default namespace, whatever `helmTemplate.namespace` said. Moving
// them would delete them, so a chart that it deployed keeps that placement until its user changes either namespace.
import type { App } from '../../api/app.ts';
import { digestOf } from '../../api/json.ts';
import type { RenderedObject } from '../../api/object.ts';
import { isUnkeyedId } from '../../api/record-keys.ts';
import type { DeployRecord } from '../../api/record.ts';

/** The record's `formerPlacements`, without those that the App's spec has ended. */
export function formerPlacementsOf({ deploys, formerPlacements }: DeployRecord, app: App): string[] | undefined {
  const all = app.spec.template?.flatMap(({ helmTemplate }) => helmTemplate?.namespace ?? []) ?? [];
  const digests = [...new Set(all)].map((namespace) => placementDigestOf(namespace, app));
  // `towline diff` may see a record that the agent has not migrated yet.
  const kept = isUnkeyedId(deploys?.[0]?.release) ? digests : digests.filter((one) => formerPlacements?.includes(one));
  return kept.length > 0 ? kept : undefined;
}

export function inFormerPlaces(objects: RenderedObject[], record: DeployRecord, app: App): RenderedObject[] {
  const kept = formerPlacementsOf(record, app);
  if (kept === undefined) return objects;
  return objects.map((object) => {
    const { releaseNamespace, ...unplaced } = object;
    return releaseNamespace && kept.includes(placementDigestOf(releaseNamespace, app)) ? unplaced : object;
  });
}

function placementDigestOf(releaseNamespace: string, { spec }: App): string {
  return digestOf([releaseNamespace, spec.defaultNamespace ?? spec.cluster?.namespace]).slice(0, 12);
}
