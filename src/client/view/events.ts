import { numberAt, textAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import type { EventLine, ObjectName } from '../../api/view.ts';
import { objectNameOf } from './summary.ts';
import { nameKey } from './tree.ts';

const MAX_EVENTS = 100;

/**
 * The Events of `subjects` and `objects` as one list, the newest first. An object that was replaced keeps the Events of
 * its predecessor, but an App that was made anew starts afresh.
 */
export function mergedEvents(
  events: readonly KubeObject[],
  subjects: readonly KubeObject[],
  objects: readonly ObjectName[],
): EventLine[] {
  const uids = new Map(subjects.map((subject) => [nameKey(objectNameOf(subject)), subject.metadata.uid]));
  const keys = new Set([...uids.keys(), ...objects.map(nameKey)]);
  const lines = events.flatMap((event) => {
    const line = lineOf(event);
    const key = nameKey(line.object);
    const uid = textAt(event, 'involvedObject', 'uid');
    const isWanted = keys.has(key) && (uid === undefined || (uids.get(key) ?? uid) === uid);
    return isWanted ? { line, at: Date.parse(line.time), version: Number(event.metadata.resourceVersion) } : [];
  });
  // Times are in whole seconds, and within one the order of the writes tells.
  lines.sort((a, b) => Math.floor(b.at / 1000) - Math.floor(a.at / 1000) || b.version - a.version);
  return lines.slice(0, MAX_EVENTS).map(({ line }) => line);
}

/** Writers of events.k8s.io fill other fields than those of the core API. */
function lineOf(event: KubeObject): EventLine {
  const about = (field: string): string | undefined => textAt(event, 'involvedObject', field);
  const times = [
    textAt(event, 'series', 'lastObservedTime'),
    textAt(event, 'lastTimestamp'),
    textAt(event, 'eventTime'),
  ];
  return {
    time: times.find(Boolean) ?? event.metadata.creationTimestamp ?? '',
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
