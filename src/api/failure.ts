import { splitLog, withLog } from './wording.ts';

export type Stage =
  | 'spec'
  | 'access'
  | 'fetch'
  | 'values'
  | 'render'
  | 'dependencies'
  | 'history'
  | 'rollback'
  | 'hooks'
  | 'apply'
  | 'health'
  | 'prune'
  | 'teardown';

export interface FailureDetails {
  stage: Stage;
  /** A CamelCase word that becomes the condition's reason. */
  reason: string;
  /** What went wrong. */
  cause: string;
  /** `file:line`, an object, or a field of the App. */
  where?: string;
  /** What to do about it. */
  hint?: string;
  /** The same inputs would fail again, so retrying is pointless until one changes. */
  terminal?: boolean;
}

/** An error that is meant for the user. Any other error is a fault in Towline or its surroundings. */
export class Failure extends Error {
  override readonly name = 'Failure';

  /** `details` is plain data, so that a failure can cross a thread boundary. */
  constructor(readonly details: FailureDetails) {
    super(describeFailure(details));
  }
}

export function describeFailure({ stage, where, cause, hint }: FailureDetails): string {
  const problem = [stage, where, cause].filter(Boolean).join(': ');
  if (hint === undefined) return problem;
  const [text, log] = splitLog(problem);
  return withLog(`${text.trimEnd().replace(/\.$/, '')}. ${hint}`, log);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function asFailure(error: unknown, stage: Stage): Failure {
  return error instanceof Failure ? error : new Failure({ stage, reason: 'UnexpectedError', cause: messageOf(error) });
}
