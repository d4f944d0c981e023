import { execFile } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { App } from '../../../api/app.ts';
import { phaseConditionOf, type AppStatus, type Phase } from '../../../api/status.ts';
import { shellWord } from '../../../host/suggest.ts';
import { APPS } from '../../../kube/resources.ts';
import type { DevSandbox } from '../../../sandbox/dev-sandbox.ts';
import { gitIn } from '../../../sandbox/git.ts';
import { printable } from '../../output/terminal.ts';

/** Deploys the bundled example, pushes four changes to it, and shows the result of each. */
export async function runTour(sandbox: DevSandbox, signal: AbortSignal): Promise<void> {
  const tour = new TourActions(sandbox, signal);

  tour.step('Deploy. An App names a git repository, and the agent renders and applies its files.');
  await tour.git('ls-files');
  await tour.waitFor('ReconcileSucceeded');
  await tour.kubectl('get', 'apps');
  await tour.kubectl('get', 'deployments,services,ingresses', '-l', 'towline.dev/app=hello');

  tour.step('Push a change. The agent polls the repository, and the cluster follows.');
  await tour.edit('values.yaml', 'replicas: 1', 'replicas: 3');
  await tour.push('Run three replicas');
  await tour.waitFor('ReconcileSucceeded');
  await tour.kubectl('get', 'deployments');

  tour.step('Push a removal. What leaves git is pruned: here, the Ingress.');
  await tour.git('rm', '-q', 'ingress.yaml.njk');
  await tour.push('Remove the Ingress');
  await tour.waitFor('ReconcileSucceeded');
  await tour.kubectl('get', 'deployments,services,ingresses', '-l', 'towline.dev/app=hello', '-o', 'name');

  tour.step('Push a mistake. The App says where it is, and the cluster stays as it was.');
  await tour.edit('deployment.yaml.njk', '{{ values.replicas }}', '{{ values.replicsa }}');
  await tour.push('Make a typo');
  await tour.waitFor('ReconcileFailed');
  await tour.kubectl('get', 'deployments');

  tour.step('Push a fix. The App recovers by itself.');
  await tour.edit('deployment.yaml.njk', '{{ values.replicsa }}', '{{ values.replicas }}');
  await tour.push('Fix the typo');
  await tour.waitFor('ReconcileSucceeded');
  await tour.kubectl('get', 'apps');

  console.log('\nThat is the whole loop. To try it on a folder of your own: towline dev DIR');
}

const STEP_TIMEOUT_MS = 60_000;
const POLL_MS = 100;

/** The actions of the tour. Each one runs against the sandbox, and prints what it does. */
class TourActions {
  private steps = 0;

  constructor(
    private readonly sandbox: DevSandbox,
    private readonly signal: AbortSignal,
  ) {}

  step(title: string): void {
    console.log(`\n${++this.steps}. ${title}\n`);
  }

  print(text: string): void {
    if (text !== '') console.log(printable(text.trimEnd()).replace(/^/gm, '   '));
  }

  async edit(file: string, from: string, to: string): Promise<void> {
    const path = join(this.sandbox.source.workTree, file);
    const text = await readFile(path, 'utf8');
    if (!text.includes(from)) throw new Error(`the example's ${file} does not contain "${from}"`);
    await writeFile(path, text.replace(from, to));
    this.print(`${file}:\n  - ${from}\n  + ${to}`);
  }

  async git(...args: string[]): Promise<void> {
    this.print(`$ git ${args.map(shellWord).join(' ')}`);
    this.print(await gitIn(this.sandbox.source.workTree, process.env)(...args));
  }

  async push(message: string): Promise<void> {
    await this.git('commit', '-qam', message);
    await this.git('push', '-q');
  }

  async kubectl(...args: string[]): Promise<void> {
    const { kubectl, kubeconfig } = this.sandbox.cluster;
    this.print(`$ kubectl ${args.map(shellWord).join(' ')}`);
    const env = { KUBECONFIG: kubeconfig, HOME: dirname(kubeconfig) };
    this.print((await promisify(execFile)(kubectl, args, { env, signal: this.signal })).stdout);
  }

  /** Waits until the App reports `phase` for the newest commit, and shows what it reports. */
  async waitFor(phase: Phase): Promise<void> {
    const commit = await gitIn(this.sandbox.source.workTree, process.env)('rev-parse', 'HEAD');
    const started = Date.now();
    let status: AppStatus | undefined;
    while (status?.attemptedRevision !== commit || phaseConditionOf(status)?.type !== phase) {
      if (Date.now() - started > STEP_TIMEOUT_MS) {
        throw new Error(`the App did not reach ${phase}. Its status: ${status?.friendlyDescription ?? 'nothing'}`);
      }
      await delay(POLL_MS, undefined, { signal: this.signal });
      status = (await this.sandbox.cluster.client.get<App>(APPS, this.sandbox.app))?.status;
    }
    const seconds = ((Date.now() - started) / 1000).toFixed(1);
    this.print(`=> ${phase} for commit ${commit.slice(0, 7)}, after ${seconds} s`);
    this.print(status.usefulErrorMessage?.replace(/^/gm, '   ') ?? '');
  }
}
