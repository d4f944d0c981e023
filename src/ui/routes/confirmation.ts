import { propose } from '../actions/propose.ts';
import type { Confirmation } from '../actions/protocol.ts';
import { denialOf, parseRequest, readTarget } from '../actions/target.ts';
import type { PageRequest } from '../route.ts';

/** What an action would do to the App as it is now. It changes nothing. */
export async function confirmation(request: PageRequest): Promise<Confirmation> {
  const { action, args, ...name } = parseRequest(request.body);
  const target = await readTarget(await request.reader(), name);
  if (typeof target === 'string') return { choices: [], refusal: target };
  const proposed = propose(target, action, args).confirmation;
  // If the review fails, the answer to the action's patch will tell.
  const denial = await denialOf(request.client, target.app).catch(() => undefined);
  return { ...proposed, refusal: denial ?? proposed.refusal };
}
