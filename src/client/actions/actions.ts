import type { Action, ActionName } from './action.ts';
import { approve } from './approve.ts';
import { pause } from './pause.ts';
import { promote } from './promote.ts';
import { resume } from './resume.ts';
import { rollback } from './rollback.ts';
import { run } from './run.ts';
import { sync } from './sync.ts';

export const ACTIONS: Readonly<Record<ActionName, Action>> = { sync, pause, resume, approve, rollback, promote, run };
