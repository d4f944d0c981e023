import { LRUCache } from 'lru-cache';
import type { App } from '../../api/app.ts';
import { messageOf } from '../../api/failure.ts';
import type { Action } from '../../client/actions/action.ts';
import { watchUntil } from '../../client/actions/follow.ts';
import type { KubeClient } from '../../kube/client.ts';
import { APPS } from '../../kube/resources.ts';
import type { Outcome } from './protocol.ts';

const FOLLOW_MINUTES = 60;
const MAX_KEPT = 1000;

/**
 * Follows the actions that were sent. Pages ask for an outcome again and again, since a stream for each would soon
 * take all six connections that a browser opens to one server.
 */
export class Outcomes {
  private readonly latest = new LRUCache<string, Outcome>({ max: MAX_KEPT });
  private readonly closed = new AbortController();
  private count = 0;

  constructor(private readonly client: KubeClient) {}

  /** `requested` is what `send` returned. Returns the id of the outcome. */
  follow(action: Action, requested: App): string {
    const id = `${++this.count}`;
    const report = (outcome: Outcome): void => void this.latest.set(id, outcome);
    const giveUp = (cause: string): void => report({ state: 'Unknown', lines: [`The request was made, but ${cause}`] });
    const hasEnded = (app: App): true | undefined => {
      const { lines, result } = action.progress(requested, app);
      const state = result?.result ?? 'Sent';
      report({ state: state === 'TimedOut' ? 'Unknown' : state, lines: result ? [...lines, result.message] : lines });
      return result && true;
    };
    const until = AbortSignal.any([this.closed.signal, AbortSignal.timeout(FOLLOW_MINUTES * 60_000)]);
    watchUntil(this.client, { resource: APPS, object: requested }, until, hasEnded).then(
      (ended) => ended ?? giveUp(`it has not ended within ${FOLLOW_MINUTES} minutes`),
      (error: unknown) => giveUp(`its result could not be followed: ${messageOf(error)}`),
    );
    return id;
  }

  get(id: string): Outcome | undefined {
    return this.latest.get(id);
  }

  close(): void {
    this.closed.abort();
  }
}
