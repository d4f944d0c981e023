import { PassThrough } from 'node:stream';
import type { App } from '../../api/app.ts';
import { messageOf } from '../../api/failure.ts';
import type { Action } from '../../client/actions/action.ts';
import { ACTIONS } from '../../client/actions/actions.ts';
import { watchUntil } from '../../client/actions/follow.ts';
import { send } from '../../client/actions/send.ts';
import { hasCode, isRefusal } from '../../kube/errors.ts';
import { APPS } from '../../kube/resources.ts';
import { propose } from '../actions/propose.ts';
import type { ActionRequest, Outcome } from '../actions/protocol.ts';
import { parseRequest, readTarget } from '../actions/target.ts';
import type { PageRequest } from '../route.ts';

const CHANGED = 'The App has changed since the confirmation was shown.';
/** Each write of the App's status makes a change conflict that was planned before it. */
const MAX_ATTEMPTS = 10;
const FOLLOW_MINUTES = 60;

/** Carries out an action that the user has confirmed, and follows it to its result. */
export function act(request: PageRequest): AsyncIterable<Outcome> {
  // A bad request is refused with its HTTP status, before the stream begins.
  return outcomesOf(request, parseRequest(request.body));
}

async function* outcomesOf(request: PageRequest, asked: ActionRequest): AsyncGenerator<Outcome> {
  const sent = await sendIfUnchanged(request, asked).catch((error: unknown) => refused(messageOf(error)));
  if ('state' in sent) return yield sent;
  yield { state: 'Sent', lines: [] };
  const updates = new PassThrough({ objectMode: true });
  void follow(request, ACTIONS[asked.action], sent.requested, (outcome) => updates.write(outcome)).then((last) =>
    updates.end(last),
  );
  yield* updates;
}

/** The change names the version of the App that it was compared with the confirmation for. */
async function sendIfUnchanged(
  request: PageRequest,
  { action, args, digest, ...name }: ActionRequest,
): Promise<{ requested: App } | Outcome> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const target = await readTarget(await request.reader(), name);
    if (typeof target === 'string') return refused(target);
    const { confirmation, planned } = propose(target, action, args);
    if (planned === undefined || confirmation.proposal?.digest !== digest) return refused(CHANGED);
    try {
      return { requested: await send(request.client, target.app, planned, target.app.metadata.resourceVersion) };
    } catch (error) {
      if (isRefusal(error) || hasCode(error, 429)) throw error;
      if (!hasCode(error, 409)) return unknown('The request may or may not have been made', messageOf(error));
    }
  }
  return refused('The App keeps changing. Try again.');
}

/** Returns the last outcome, and never rejects. */
async function follow(
  { client, signal }: PageRequest,
  action: Action,
  requested: App,
  report: (outcome: Outcome) => void,
): Promise<Outcome> {
  const look = (app: App): Outcome | undefined => {
    const { lines, result } = action.progress(requested, app);
    if (result === undefined) report({ state: 'Sent', lines });
    return (
      result && { state: result.result === 'TimedOut' ? 'Unknown' : result.result, lines: [...lines, result.message] }
    );
  };
  const until = AbortSignal.any([signal, AbortSignal.timeout(FOLLOW_MINUTES * 60_000)]);
  try {
    const ended = await watchUntil(client, { resource: APPS, object: requested }, until, look);
    return ended ?? unknown('The request was made, and goes on', `it has not ended within ${FOLLOW_MINUTES} minutes`);
  } catch (error) {
    return unknown('The request was made, but its result could not be followed', messageOf(error));
  }
}

function refused(cause: string): Outcome {
  return { state: 'Refused', lines: [cause] };
}

function unknown(what: string, cause: string): Outcome {
  return { state: 'Unknown', lines: [`${what}: ${cause}`] };
}
