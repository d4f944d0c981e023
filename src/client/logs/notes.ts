// What is said about a container whose log is not simply there.
import { messageOf } from '../../api/failure.ts';
import { textAt } from '../../api/json.ts';
import { hasCode } from '../../kube/errors.ts';
import type { Container } from './containers.ts';

/** Whether the container has the log that is asked for, and what a reader should know about it. */
export function noteOn(
  { pod, state, reason, lastExit }: Container,
  previous: boolean,
): { hasLog: boolean; note?: string } {
  if (state === 'waiting' && lastExit === undefined) {
    return { hasLog: false, note: `The container has not started (${reason}).` };
  }
  // The server answers with an empty log, as for the pods of `towline dev`.
  if (!textAt(pod, 'spec', 'nodeName')) return { hasLog: false, note: 'The pod is on no node, so it has no log.' };
  if (previous && lastExit === undefined) {
    return { hasLog: false, note: 'The container has not restarted, so it has no previous log.' };
  }
  if (previous) return { hasLog: true, note: `This is the log of its previous run (${lastExit}).` };
  const note = `The container waits (${reason}). This is the log of its last run (${lastExit}).`;
  return { hasLog: true, note: state === 'waiting' ? note : undefined };
}

/** `error` was thrown, or is the text that the kubelet sent in the log's place. */
export function whyUnread(error: unknown): string {
  if (hasCode(error, 403)) return 'You may not read this log. That takes the right to get pods/log.';
  return isPodGone(error) ? 'The pod is gone.' : `The log cannot be read: ${messageOf(error)}`;
}

/** The server gives the same code if it is the pod's node that is gone. */
export function isPodGone(error: unknown): boolean {
  return hasCode(error, 404) && error.message.startsWith('pods "');
}
