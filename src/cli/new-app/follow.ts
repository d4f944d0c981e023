import { appKey, type App } from '../../api/app.ts';
import { shortRevision } from '../../api/wording.ts';
import { summaryOf } from '../../client/view/summary.ts';
import type { KubeClient } from '../../kube/client.ts';
import { APPS } from '../../kube/resources.ts';
import { watchUntil } from '../cluster/request.ts';
import type { FollowFlags } from '../flags.ts';
import { formatObject, withoutManagedFields } from '../output/format.ts';
import { oneLine } from '../output/terminal.ts';

/** Prints a line for people: on stdout, unless -o reserves that for the App. */
export function reportLine(line: string, { output }: FollowFlags): void {
  if (output === undefined) console.log(line);
  else console.error(line);
}

/** Waits until the App is Ready, unless --no-wait is given, and prints it if -o is. Throws if the deploy fails. */
export async function followNewApp(client: KubeClient, written: App, flags: FollowFlags): Promise<void> {
  const app = flags.wait ? await untilReady(client, written, flags) : written;
  if (flags.output !== undefined) process.stdout.write(formatObject(withoutManagedFields(app), flags.output));
}

async function untilReady(client: KubeClient, written: App, flags: FollowFlags): Promise<App> {
  const { namespace, name } = written.metadata;
  const advice = `The App stays, and the agent keeps trying. See: towline status ${name} -n ${namespace}`;
  let [app, lastLine] = [written, ''];
  const summary = await watchUntil(client, { resource: APPS, object: written }, flags.timeout, (version) => {
    app = version;
    const { state, description, revision = '', ready = '' } = summaryOf(app);
    if (state === 'Failed') throw new Error(`${app.status?.usefulErrorMessage ?? description}\n${advice}`);
    if (state === 'Ready') return `is Ready at ${shortRevision(revision)}, with ${ready} objects`;
    const line = state === 'Pending' ? 'Waiting for the agent' : description;
    if (line !== lastLine) console.error(oneLine(line));
    lastLine = line;
    return undefined;
  });
  const cause = app.status?.friendlyDescription ?? 'no agent has seen it. Is one running?';
  if (summary === undefined) throw new Error(`the App is not Ready within --timeout: ${cause}\n${advice}`);
  reportLine(oneLine(`App ${appKey(app.metadata)} ${summary}`), flags);
  return app;
}
