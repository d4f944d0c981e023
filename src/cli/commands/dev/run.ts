import { dirname } from 'node:path';
import type { App } from '../../../api/app.ts';
import { untilAborted } from '../../../host/concurrency.ts';
import { findProgram, pathFolders } from '../../../host/programs.ts';
import { shellWord } from '../../../host/suggest.ts';
import { Informer, type Change } from '../../../kube/informer.ts';
import { APPS } from '../../../kube/resources.ts';
import { DEV_ACCOUNT, withDevSandbox, type DevSandbox } from '../../../sandbox/dev-sandbox.ts';
import { UiServer } from '../../../ui/server.ts';
import { printable } from '../../output/terminal.ts';
import { runTour } from './tour.ts';

function log(text: string): void {
  console.error(printable(text));
}

export function runDev(dir: string | undefined, tour: boolean, signal: AbortSignal): Promise<void> {
  const { env } = process;
  return withDevSandbox({ dir, env, signal, progress: log }, async (sandbox) => {
    log('No containers run here: a fake kubelet marks pods ready, unless their image tag is missing, crash or hang.');
    if (tour) await runTour(sandbox, signal);
    // Only a person at a terminal wants the sandbox to stay up after the tour.
    if (tour && !process.stdout.isTTY) return;
    const page = new UiServer(sandbox.cluster.client, {
      scope: { namespace: sandbox.app.namespace, allNamespaces: true },
    });
    try {
      printInstructions(sandbox, await page.listen(0));
      await followApps(sandbox, signal);
    } finally {
      page.close();
    }
    log('Removing the sandbox.');
  });
}

/** Only the `export` lines go to stdout, so that a script can read them. */
function printInstructions({ cluster, agent, source, app }: DevSandbox, page: string): void {
  log(`\nThe sandbox is up. See it live at ${page}\nIn another terminal:\n`);
  console.log(`export KUBECONFIG=${shellWord(cluster.kubeconfig)}`);
  if (findProgram('kubectl', pathFolders(process.env)) === undefined) {
    console.log(`export PATH="$PATH":${shellWord(dirname(cluster.kubectl))}`);
  }
  log(`kubectl get apps,all\ncd ${shellWord(source.workTree)}\n`);
  log(`Edit the files there and ${source.needsPush ? 'commit and push' : 'commit'}. The App ${app.name} follows.`);
  log(`Further Apps can deploy from ${source.git.url}, as the account ${DEV_ACCOUNT}.`);
  if (source.uncommitted) log('That folder has changes that are not committed, and so not deployed.');
  log(`The agent's log is ${agent.logFile}. Ctrl-C removes the sandbox.\n`);
}

/** Prints a line whenever an App's state changes, until `signal` aborts. */
async function followApps({ cluster, agent }: DevSandbox, signal: AbortSignal): Promise<void> {
  const shown = new Map<string, string>();
  const onChange = ({ key, before, after }: Change<App>): void => {
    const { attemptedRevision = '', friendlyDescription, usefulErrorMessage } = (after ?? before)?.status ?? {};
    const state = usefulErrorMessage === undefined ? friendlyDescription : `Failed: ${usefulErrorMessage}`;
    const line = [key, attemptedRevision.slice(0, 7), after ? state : 'Deleted'].filter(Boolean).join('  ');
    if (state !== undefined && shown.get(key) !== line) log(line);
    shown.set(key, line);
  };
  const informer = new Informer(cluster.client, APPS, { onChange });
  const code = await untilAborted(agent.exited, signal).catch(() => undefined);
  informer.stop();
  if (code !== undefined) throw agent.failure();
}
