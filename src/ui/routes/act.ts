import { messageOf } from '../../api/failure.ts';
import { ACTIONS } from '../../client/actions/actions.ts';
import { send } from '../../client/actions/send.ts';
import { untilAborted } from '../../host/concurrency.ts';
import { hasCode, isRefusal } from '../../kube/errors.ts';
import { propose } from '../actions/propose.ts';
import type { Outcome } from '../actions/protocol.ts';
import { parseRequest, readTarget } from '../actions/target.ts';
import { HttpError, type PageRequest } from '../route.ts';

/** Shorter than the page waits, so that it can be told that nothing was sent. */
const READ_SECONDS = 10;

/**
 * Carries out an action if its confirmation still holds. The change names no version of the App, since each write of
 * a busy App's status would make it conflict.
 */
export async function act(request: PageRequest): Promise<Outcome> {
  const { action, args, digest, ...name } = parseRequest(request.body);
  const deadline = AbortSignal.timeout(READ_SECONDS * 1000);
  const reading = request.reader().then((reader) => readTarget(reader, name));
  const target = await untilAborted(reading, deadline).catch((error: unknown) =>
    deadline.aborted ? `the API server has not answered within ${READ_SECONDS} s` : messageOf(error),
  );
  if (typeof target === 'string') return refused(target);
  const { confirmation, planned } = propose(target, action, args);
  if (planned === undefined || confirmation.proposal?.digest !== digest)
    return refused('The App has changed since the confirmation was shown.');
  try {
    const id = request.outcomes.follow(ACTIONS[action], await send(request.client, target.app, planned));
    return { state: 'Sent', lines: [], id };
  } catch (error) {
    if (isRefusal(error) || hasCode(error, 409, 429)) return refused(messageOf(error));
    return { state: 'Unknown', lines: [`The request may or may not have been made: ${messageOf(error)}`] };
  }
}

/** How far an action is that `act` has sent. */
export async function outcome({ outcomes, query }: PageRequest): Promise<Outcome> {
  const found = outcomes.get(query.get('id') ?? '');
  if (found === undefined) throw new HttpError(404, 'its result is no longer kept');
  return found;
}

function refused(cause: string): Outcome {
  return { state: 'Refused', lines: [cause] };
}
