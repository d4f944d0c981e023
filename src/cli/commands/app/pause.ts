import type { App } from '../../../api/app.ts';
import { shortVersion } from '../../../api/wording.ts';
import type { Action } from '../../../client/actions/action.ts';
import { pause } from '../../../client/actions/pause.ts';
import { resume } from '../../../client/actions/resume.ts';
import { send } from '../../../client/actions/send.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { printApp } from '../../cluster/request.ts';
import { appOf, findApp, withCluster } from '../../cluster/target.ts';
import { assertOneChoice, steerMany, type SelectFlags, type Steered } from './many.ts';

export function runPause(reference: string | undefined, flags: SelectFlags): Promise<void> {
  return runChange(pause, reference, flags);
}

export function runResume(reference: string | undefined, flags: SelectFlags): Promise<void> {
  return runChange(resume, reference, flags);
}

async function runChange(action: Action, reference: string | undefined, flags: SelectFlags): Promise<void> {
  assertOneChoice(reference, flags);
  await withCluster(flags, async (cluster) => {
    if (reference !== undefined) {
      const { object, message } = await change(cluster.client, action, await findApp(cluster, reference));
      return printApp(object, message, flags.output);
    }
    await steerMany(cluster, flags, (target, limit) =>
      limit(async () => {
        const app = await appOf(cluster, target);
        const changed = await change(cluster.client, action, app);
        // Whoever resumes many Apps may not know that one of them was rolled back.
        const hold = action === resume ? app.status?.hold : undefined;
        return hold ? { ...changed, message: `resumed, which ends its hold at ${shortVersion(hold)}` } : changed;
      }),
    );
  });
}

async function change(client: KubeClient, action: Action, app: App): Promise<Steered> {
  const planned = action.plan(app, {});
  if ('refusal' in planned) throw new Error(planned.refusal.message);
  const message = `${planned.change ? '' : 'already '}${action.name}d`;
  return { object: await send(client, app, planned), result: 'Succeeded', message };
}
