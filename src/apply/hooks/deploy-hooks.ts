import { Failure } from '../../api/failure.ts';
import { ownerKey, provenOwnerOf } from '../../api/marks.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { isContainer } from '../protection.ts';
import type { Release } from '../release.ts';
import { advanceRun, FINISHED, type RunState } from './runner.ts';
import { DEPLOY_SLOTS } from './slots.ts';

/** So many objects are looked for, to tell an install from the takeover of one. */
const MAX_PROBES = 20;

/** The hooks around one pass over a release. Each runs once for each change. */
export class DeployHooks {
  /** Of the last run that this pass advanced. */
  state = FINISHED;
  /** A step could not be started, which may pass by itself. */
  retry = false;

  constructor(
    private readonly context: ApplyContext,
    private readonly release: Pick<Release, 'plan' | 'settled' | 'isRollback'>,
  ) {}

  /** Whether the hooks of this moment have all succeeded. */
  async run(slot: 'pre' | 'post'): Promise<boolean> {
    this.state = await this.advance(slot, async () => `${slot}-${await this.kind()}`);
    return this.state.finished;
  }

  /** The moments whose hooks have yet to succeed for this change. */
  async due(): Promise<string[]> {
    const { change } = this.release.plan;
    const open = (['pre', 'post'] as const).flatMap((slot) => {
      const stored = this.context.inventory.run(slot);
      return change === undefined || (stored?.id === change && stored.finished) ? [] : slot;
    });
    const kind = open.length > 0 ? await this.kind() : '';
    return open.map((slot) => `${slot}-${kind}`);
  }

  /** Their result is only reported: the deploy has failed either way. */
  async runOnFailure(): Promise<void> {
    if (!this.release.plan.runs.has('failure')) return;
    const known = this.context.inventory.run('failure')?.failure;
    const { awaited, failure } = await this.advance('failure', () => Promise.resolve('failure'));
    if (failure && failure.cause !== known?.cause)
      this.context.report.event('Warning', 'HookFailed', new Failure(failure).message);
    this.state = { ...this.state, awaited: [...this.state.awaited, ...awaited] };
  }

  private async advance(slot: (typeof DEPLOY_SLOTS)[number], nameOf: () => Promise<string>): Promise<RunState> {
    const { context, release } = this;
    const id = release.isRollback ? undefined : release.plan.change;
    if (id === undefined) context.inventory.forgetRuns(DEPLOY_SLOTS);
    if (id === undefined || release.settled) return FINISHED;
    try {
      return await advanceRun(context, release.plan, { slot, name: await nameOf(), id, retriable: slot !== 'failure' });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      this.retry = true;
      return { ...FINISHED, finished: false, failure: error.details };
    }
  }

  /** An App is being installed until one install has finished, whatever commits come meanwhile. */
  private async kind(): Promise<'install' | 'upgrade'> {
    const [pre, post] = [this.context.inventory.run('pre'), this.context.inventory.run('post')];
    if (pre === undefined) return (await this.existsAlready()) ? 'upgrade' : 'install';
    const isOver = pre.id !== this.release.plan.change && post?.finished;
    return pre.name === 'pre-install' && !isOver ? 'install' : 'upgrade';
  }

  private async existsAlready(): Promise<boolean> {
    const { app, client, options, owner } = this.context;
    if (app.status?.appliedRevision !== undefined) return true;
    const probes = [...this.release.plan.objects.values()].filter(({ manifest }) => !isContainer(manifest));
    const found = await mapLimited(probes.slice(0, MAX_PROBES), PARALLEL_OBJECTS, async ({ resource, manifest }) =>
      resource ? ignoreCodes([403], client.get(resource, manifest.metadata)) : undefined,
    );
    return found.some((live) => live !== undefined && (options.adopt || provenOwnerOf(live) === ownerKey(owner)));
  }
}
