import { appKey, type App } from '../../api/app.ts';
import { shortRevision } from '../../api/wording.ts';
import { summaryOf } from '../../client/view/summary.ts';
import type { KubeClient } from '../../kube/client.ts';
import { APPS } from '../../kube/resources.ts';
import { oneLine } from '../output/terminal.ts';
import { watchUntil } from './request.ts';

/** Tells of the App's progress until it is Ready, and gives it as it is then. Throws if it fails. */
export async function followFirstDeploy(
  client: KubeClient,
  created: App,
  timeoutMs: number,
  report: (line: string) => void,
): Promise<App> {
  const { namespace, name } = created.metadata;
  const advice = `The App stays, and the agent keeps trying. See: towline status ${name} -n ${namespace}`;
  let [app, told] = [created, ''];
  const isReady = await watchUntil(client, { resource: APPS, object: created }, timeoutMs, (version) => {
    app = version;
    const { state, description, revision = '', ready = '' } = summaryOf(app);
    if (state === 'Failed') throw new Error(`${app.status?.usefulErrorMessage ?? description}\n${advice}`);
    if (state === 'Ready') {
      report(oneLine(`App ${appKey(app.metadata)} is Ready at ${shortRevision(revision)}, with ${ready} objects`));
      return true;
    }
    const line = state === 'Pending' ? 'Waiting for the agent' : description;
    if (line !== told) console.error(oneLine((told = line)));
    return undefined;
  });
  if (isReady) return app;
  const cause = app.status?.friendlyDescription ?? 'no agent has seen it. Is one running?';
  throw new Error(`the App is not Ready within --timeout: ${cause}\n${advice}`);
}
