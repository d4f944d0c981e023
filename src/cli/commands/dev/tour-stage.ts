import { execFile } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { App } from '../../../api/app.ts';
import { type AppStatus, type Phase, phaseConditionOf } from '../../../api/status.ts';
import type { Environment } from '../../../host/subprocess.ts';
import { APPS } from '../../../kube/resources.ts';
import type { DevSandbox } from '../../../sandbox/dev-sandbox.ts';
import { gitIn } from '../../../sandbox/dev-source.ts';
import { shellWord } from '../../output/shell-word.ts';
import { printable } from '../../output/terminal.ts';

const STEP_TIMEOUT_MS = 60_000;
const POLL_MS = 100;

/** What the tour can do. Each action really happens, and is shown as it does. */
export class TourStage {
  private steps = 0;
  private readonly runGit: (...args: string[]) => Promise<string>;

  constructor(
    private readonly sandbox: DevSandbox,
    env: Environment,
    private readonly signal: AbortSignal,
  ) {
    this.runGit = gitIn(sandbox.source.workTree, env);
  }

  step(title: string): void {
    console.log(`\n${++this.steps}. ${title}\n`);
  }

  say(text: string): void {
    if (text !== '') console.log(printable(text.trimEnd()).replace(/^/gm, '   '));
  }

  async edit(file: string, from: string, to: string): Promise<void> {
    const path = join(this.sandbox.source.workTree, file);
    const text = await readFile(path, 'utf8');
    if (!text.includes(from)) throw new Error(`the example's ${file} does not hold "${from}"`);
    await writeFile(path, text.replace(from, to));
    this.say(`${file}:\n  - ${from}\n  + ${to}`);
  }

  async git(...args: string[]): Promise<void> {
    this.say(`$ git ${args.map(shellWord).join(' ')}`);
    this.say(await this.runGit(...args));
  }

  async push(message: string): Promise<void> {
    await this.git('commit', '-qam', message);
    await this.git('push', '-q');
  }

  async kubectl(...args: string[]): Promise<void> {
    const { kubectl, kubeconfig } = this.sandbox.cluster;
    this.say(`$ kubectl ${args.map(shellWord).join(' ')}`);
    const env = { KUBECONFIG: kubeconfig, HOME: dirname(kubeconfig) };
    this.say((await promisify(execFile)(kubectl, args, { env, signal: this.signal })).stdout);
  }

  /** Waits until the App reports `phase` for the newest commit, and shows what it reports. */
  async outcome(phase: Phase): Promise<void> {
    const commit = await this.runGit('rev-parse', 'HEAD');
    const started = Date.now();
    let status: AppStatus | undefined;
    while (status?.attemptedRevision !== commit || phaseConditionOf(status)?.type !== phase) {
      if (Date.now() - started > STEP_TIMEOUT_MS) {
        throw new Error(`the App did not reach ${phase}. It says: ${status?.friendlyDescription ?? 'nothing'}`);
      }
      await delay(POLL_MS, undefined, { signal: this.signal });
      status = (await this.sandbox.cluster.client.get<App>(APPS, this.sandbox.app))?.status;
    }
    const seconds = ((Date.now() - started) / 1000).toFixed(1);
    this.say(`=> ${phase} for commit ${commit.slice(0, 7)}, after ${seconds} s`);
    this.say(status.usefulErrorMessage?.replace(/^/gm, '   ') ?? '');
  }
}
