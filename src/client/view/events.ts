import { numberAt, textAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import type { EventLine, ObjectName } from '../../api/view.ts';
import { objectNameOf } from './summary.ts';
import { nameKey } from './tree.ts';

const MAX_EVENTS = 100;

/**
 * Merges the Events of `targets` and `objects`, newest first. Objects are matched by name, so a replaced object keeps
 * its earlier Events. Targets are also matched by UID, so a recreated App does not.
 */
export function mergedEvents(
  events: readonly KubeObject[],
  targets: readonly KubeObject[],
  objects: readonly ObjectName[],
): EventLine[] {
  const uids = new Map(targets.map((target) => [nameKey(objectNameOf(target)), target.metadata.uid]));
  const keys = new Set([...uids.keys(), ...objects.map(nameKey)]);
  const lines = events.flatMap((event) => {
    const line = lineOf(event);
    const key = nameKey(line.object);
    const uid = textAt(event, 'involvedObject', 'uid');
    const isWanted = keys.has(key) && (uid === undefined || (uids.get(key) ?? uid) === uid);
    return isWanted ? { line, at: Date.parse(line.time), version: Number(event.metadata.resourceVersion) } : [];
  });
  // Most Event times are in whole seconds, so the resourceVersion breaks ties.
  lines.sort((a, b) => Math.floor(b.at / 1000) - Math.floor(a.at / 1000) || b.version - a.version);
  return lines.slice(0, MAX_EVENTS).map(({ line }) => line);
}

/** An Event that was written through events.k8s.io has its time and count in other fields than a core Event. */
function lineOf(event: KubeObject): EventLine {
  const about = (field: string): string | undefined => textAt(event, 'involvedObject', field);
  const time =
    textAt(event, 'series', 'lastObservedTime') || textAt(event, 'lastTimestamp') || textAt(event, 'eventTime');
  return {
    time: time || (event.metadata.creationTimestamp ?? ''),
    type: event.type === 'Warning' ? 'Warning' : 'Normal',
    reason: textAt(event, 'reason') ?? '',
    object: {
      apiVersion: about('apiVersion') ?? 'v1',
      kind: about('kind') ?? '',
      namespace: about('namespace'),
      name: about('name') ?? '',
    },
    message: textAt(event, 'message') ?? '',
    count: numberAt(event, 'series', 'count') ?? numberAt(event, 'count') ?? 1,
  };
}
