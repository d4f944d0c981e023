import type { App } from '../../api/app.ts';
import { canonicalJson } from '../../api/json.ts';
import { refuse, type Action, type ActionArguments, type ActionName, type Proposal, type Refusal } from './action.ts';
import { approve } from './approve.ts';
import { pause } from './pause.ts';
import { promote } from './promote.ts';
import { resume } from './resume.ts';
import { rollback } from './rollback.ts';
import { run } from './run.ts';
import { sync } from './sync.ts';

export const ACTIONS: Readonly<Record<ActionName, Action>> = { sync, pause, resume, approve, rollback, promote, run };

/** Plans again, on the App as it is now, what a person has confirmed for the App `uid`. It refuses anything else. */
export function planConfirmed(action: Action, app: App, uid: string, pinned: ActionArguments): Proposal | Refusal {
  if (app.metadata.uid !== uid) return refuse('the App was deleted and created again since you looked at it');
  const planned = action.plan(app, pinned);
  if ('refusal' in planned) return planned;
  const isExact =
    canonicalJson(planned.pinned) === canonicalJson(pinned) && (action !== promote || pinned.revision !== undefined);
  return isExact ? planned : refuse('the request does not name the exact change, deploy or revision');
}
