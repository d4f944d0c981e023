import type { Action } from '../../../client/actions/action.ts';
import { pause } from '../../../client/actions/pause.ts';
import { resume } from '../../../client/actions/resume.ts';
import { send } from '../../../client/actions/send.ts';
import { printApp } from '../../cluster/request.ts';
import { withApp } from '../../cluster/target.ts';
import type { OutputFlags } from '../../flags.ts';

export function runPause(reference: string, flags: OutputFlags): Promise<void> {
  return change(pause, 'paused', reference, flags);
}

export function runResume(reference: string, flags: OutputFlags): Promise<void> {
  return change(resume, 'resumed', reference, flags);
}

function change(action: Action, done: string, reference: string, flags: OutputFlags): Promise<void> {
  return withApp(reference, flags, async (app, { client }) => {
    const planned = action.plan(app, {});
    if ('refusal' in planned) throw new Error(planned.refusal.message);
    printApp(await send(client, app, planned), planned.change ? done : `already ${done}`, flags.output);
  });
}
