// The contract of an action. The command line and the page both steer an App in its three steps: plan, send, follow.
import type { App } from '../../api/app.ts';
import type { JsonMap } from '../../api/json.ts';
import { requestOf } from '../../api/requests.ts';
import type { RequestResult } from '../request-result.ts';

export type ActionName = 'sync' | 'pause' | 'resume' | 'approve' | 'rollback' | 'promote' | 'run';

export interface ActionArguments {
  /** For sync. */
  force?: boolean;
  /** For approve: the id or the revision of the change that was reviewed. For promote: what to deploy. */
  revision?: string;
  /** For rollback: the deploy to return to. */
  number?: number;
  /** For run. */
  plan?: string;
}

/** What an action would do to an App. */
export interface Proposal {
  /** One line, such as "Return to deploy 4: 3f2a9c1". */
  title: string;
  /** What will happen, in whole sentences. */
  effects: string[];
  /** The arguments with each default filled in. With these, a later `plan` does the same thing or refuses. */
  pinned: ActionArguments;
  /** A merge patch of the App's annotations and spec. `id` is new for each request. Absent if nothing is to be done. */
  change?: (id: string) => { annotations?: JsonMap; spec?: JsonMap };
}

export interface Refusal {
  refusal: RequestResult;
}

/** How far a request is. It has ended once there is a result. */
export interface Progress {
  lines: string[];
  result?: RequestResult;
}

/** `Refused` is `never` for an action that every App takes. */
export interface Action<Planned extends Proposal = Proposal, Refused extends Refusal = Refusal> {
  name: ActionName;
  /** Pure. */
  plan: (app: App, args: ActionArguments) => Planned | Refused;
  /** Pure. `requested` is what `send` returned, and `latest` that or a later version of the same App. */
  progress: (requested: App, latest: App) => Progress;
}

export function failure(message: string): RequestResult {
  return { result: 'Failed', message };
}

export function refuse(message: string): Refusal {
  return { refusal: failure(message) };
}

/**
 * The progress of a request that `status.requests` answers. `answered` is true once the status reflects the App's
 * newest request of that name. With `ifReplaced`, a newer request fails this one; without, it takes this one's place.
 */
export function progressOfRequest(
  name: 'sync' | 'approve' | 'rollback' | 'promote',
  resultOf: (app: App, answered: boolean, request: string) => RequestResult | undefined,
  ifReplaced?: string,
): Action['progress'] {
  return (requested, latest) => {
    const request = requestOf(latest, name);
    if (request === undefined) return { lines: [], result: failure('the request was withdrawn') };
    if (ifReplaced && request !== requestOf(requested, name)) return { lines: [], result: failure(ifReplaced) };
    const answered = latest.status?.requests?.[name] === request;
    const result = resultOf(latest, answered, request);
    const line = (answered && latest.status?.friendlyDescription) || 'Waiting for the agent';
    return { lines: result === undefined ? [line] : [], result };
  };
}
