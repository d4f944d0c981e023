import type { App } from '../../api/app.ts';
import type { ReleaseState } from '../../api/record.ts';
import { isAnswered, requestOf, type RequestName } from '../../api/requests.ts';
import type { AppStatus, Hold } from '../../api/status.ts';

/** The hold, and the requests that have been acted on. `state` is undefined if the App's record has not been read. */
export function holdAndRequestsOf(
  state: ReleaseState | undefined,
  app: App,
  previous: AppStatus,
  answersSync = false,
): Pick<AppStatus, 'hold' | 'requests'> {
  const echo = (name: Exclude<RequestName, 'run'>): string | undefined => {
    const value = requestOf(app, name) ?? '';
    const isDone = (name === 'sync' && answersSync) || (state !== undefined && isAnswered(state, name, value));
    return (isDone && value) || previous.requests?.[name];
  };
  const rollback = echo('rollback');
  const refusal = state?.refusal?.request === rollback ? state?.refusal?.message : undefined;
  const requests = {
    sync: echo('sync'),
    approve: requestOf(app, 'approve'),
    rollback,
    resume: echo('resume'),
    promote: echo('promote'),
    refusal: state === undefined ? previous.requests?.refusal : refusal,
  };
  const hold = state === undefined ? previous.hold : holdOf(state);
  return {
    hold: app.metadata.deletionTimestamp === undefined ? hold : undefined,
    requests: Object.values(requests).some(Boolean) ? requests : undefined,
  };
}

function holdOf({ hold, deploys: [deploy] = [] }: ReleaseState): Hold | undefined {
  if (hold === undefined || hold.dueRollback !== undefined || deploy?.rollbackTo === undefined) return undefined;
  const { number, rollbackTo, revision, time: since } = deploy;
  const reason = hold.failure === undefined ? 'Rollback' : 'RollbackOnFailure';
  return { reason, number, rollbackTo, revision, heldBack: hold.revision, images: hold.images, since };
}
