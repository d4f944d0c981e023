import { Failure } from '../../api/failure.ts';
import type { ApplyContext } from '../context.ts';
import type { ApplyRequest } from '../object/task.ts';
import { progressIn, type DEPLOY_SLOTS } from './progress.ts';
import { advanceRun, FINISHED, type RunState } from './runner.ts';

/** The hooks of a deploy. Each runs once for each change, and a rollback runs only post-rollback hooks. */
export class DeployHooks {
  /** The state of the hooks that were advanced last. */
  state = FINISHED;
  /** A hook could not be started, for a reason that may pass. */
  shouldRetry = false;

  constructor(
    private readonly context: ApplyContext,
    private readonly request: ApplyRequest,
    /** Throws a Failure if the deploy must not begin. */
    private readonly checkStart: () => Promise<void>,
  ) {}

  /** Returns whether all the pre or post hooks have succeeded. */
  async run(slot: 'pre' | 'post'): Promise<boolean> {
    this.state = await this.advance(slot, `${slot}-${this.request.deploy.kind}`);
    return this.state.finished;
  }

  /** A failure hook that fails is only reported, since the deploy has failed already. */
  async runOnFailure(): Promise<void> {
    if (!this.request.release.plan.runs.has('failure')) return;
    const known = progressIn(this.context, 'failure')?.failure;
    const { awaited, failure } = await this.advance('failure', 'failure');
    if (failure && failure.cause !== known?.cause) {
      this.context.report.event('Warning', 'HookFailed', new Failure(failure).message);
    }
    this.state = { ...this.state, awaited: [...this.state.awaited, ...awaited] };
  }

  private async advance(slot: (typeof DEPLOY_SLOTS)[number], name: string): Promise<RunState> {
    const { release, deploy } = this.request;
    const id = release.change;
    const isLeftOut = deploy.kind === 'rollback' && (slot === 'failure' || !release.plan.runs.has(name));
    if (id === undefined || deploy.phase === 'Deployed') return FINISHED;
    try {
      if (slot === 'pre') await this.checkStart();
      if (isLeftOut) return FINISHED;
      return await advanceRun(this.context, release.plan, { slot, name, id, retriable: slot !== 'failure' });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      this.shouldRetry = true;
      return { ...FINISHED, finished: false, failure: error.details };
    }
  }
}
