import { ANNOTATION, annotationOf } from '../../../api/marks.ts';
import { watchUntil } from '../../../client/actions/follow.ts';
import { run } from '../../../client/actions/run.ts';
import { send } from '../../../client/actions/send.ts';
import { APPS } from '../../../kube/resources.ts';
import { withApp } from '../../cluster/target.ts';
import type { FollowFlags } from '../../flags.ts';
import { formatObject } from '../../output/format.ts';
import { printable } from '../../output/terminal.ts';

export function runPlan(reference: string, plan: string, flags: FollowFlags): Promise<void> {
  return withApp(reference, flags, async (app, { client }) => {
    const planned = run.plan(app, { plan });
    if ('refusal' in planned) throw new Error(planned.refusal.message);
    const requested = await send(client, app, planned);
    if (!flags.wait) return console.log(`plan ${plan} requested`);
    const shown = new Set<string>();
    const ended = await watchUntil(
      client,
      { resource: APPS, object: requested },
      AbortSignal.timeout(flags.timeout),
      (latest) => {
        const { lines, result } = run.progress(requested, latest);
        for (const line of lines) if (!shown.has(line)) console.error(printable(line));
        for (const line of lines) shown.add(line);
        return result && { ...result, status: latest.status?.plan };
      },
    );
    if (ended === undefined) {
      throw new Error("the plan has not ended within --timeout. It goes on: see the App's status.plan");
    }
    const { result, message, status } = ended;
    const isOwn = status !== undefined && status.id === annotationOf(requested, ANNOTATION.run);
    if (flags.output && isOwn) process.stdout.write(formatObject(status, flags.output));
    if (result !== 'Succeeded') throw new Error(message);
    if (!flags.output) console.log(message);
  });
}
