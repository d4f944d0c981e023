import { ruleFor } from '../api/health-rule.ts';
import { digestOf } from '../api/json.ts';
import { mapLimited, pauses } from '../host/concurrency.ts';
import { retryDelayMs } from '../host/retry.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from './context.ts';
import { failureOf, isUnserved, unknownKind, whereIs } from './failures.ts';
import { UNBOUND } from './health/health.ts';
import { failed, progressing } from './health/verdict.ts';
import type { ObjectResult } from './live/tracked.ts';
import { converge, NOT_YET_APPLIED } from './object/converge.ts';
import type { ApplyRequest, ObjectTask, WriteMode } from './object/task.ts';
import { tierOf } from './plan/order.ts';
import type { PlannedObject } from './plan/plan.ts';
import { isContainer } from './protection.ts';

const AWAITING_CRD: ObjectResult = { health: progressing('it waits for its CRD'), applied: false };

/** Adds a wave's scopes to the inventory in one write. */
export function saveScopesOf({ inventory }: ApplyContext, wave: readonly PlannedObject[][]): Promise<void> {
  const scopes = wave.flat().flatMap(({ resource, external, scope }) => (resource && !external ? scope : []));
  return inventory.save(scopes.filter((scope) => !inventory.wasRefused(scope)));
}

/**
 * Whether an object waits for something that a later wave or a post hook may bring, so that to hold those back would
 * be a deadlock. Only a kind with a status subresource is given time to report, before its controller counts as absent.
 */
export function mayNeedLaterStep([{ resource }, { health }]: readonly [PlannedObject, ObjectResult]): boolean {
  return health.lacks === 'object' || (health.lacks === 'controller' && resource?.hasStatus === true);
}

/** Applies a release wave by wave and tier by tier. It reads only the objects that have changed or are due. */
export class Rollout {
  private readonly results = new Map<PlannedObject, ObjectResult>();
  private readonly tasks: ObjectTask[] = [];
  private readonly optionsDigest: string;
  /** By scope, what stands for the HealthRule that judges its objects. */
  private readonly ruleDigests = new Map<string, string>();
  private readonly isDeployed: boolean;
  private readonly pause = pauses();
  private allApplied = true;

  constructor(
    private readonly context: ApplyContext,
    private readonly request: ApplyRequest,
  ) {
    this.optionsDigest = digestOf(context.options);
    this.isDeployed = request.deploy.phase === 'Deployed';
  }

  /**
   * `runPreHooks` is called after the first Namespaces and CRDs, which hooks may need, and says whether the hooks have
   * succeeded. Returns the result for each object that another App has not taken over.
   */
  async run(runPreHooks: () => Promise<boolean>): Promise<[PlannedObject, ObjectResult][]> {
    const { plan, progress } = this.request.release;
    let { mode } = this.request;
    let hasRunHooks = false;
    const awaitPreHooks = async (): Promise<void> => {
      if (!hasRunHooks && mode === 'all' && !(await runPreHooks())) mode = 'drift';
      hasRunHooks = true;
    };
    for (const wave of plan.waves) {
      if (mode === 'all') await saveScopesOf(this.context, wave);
      for (const tier of wave) {
        if (!tier.every(({ manifest }) => isContainer(manifest))) await awaitPreHooks();
        await this.runTier(tier, mode);
      }
      const isBlocked = !this.isDeployed && wave.flat().some((planned) => this.blocksLaterWaves(planned));
      if (mode === 'all' && isBlocked) mode = 'drift';
    }
    await awaitPreHooks();
    progress.visited = true;
    return [...plan.objects.values()].flatMap((planned) => {
      const result = this.results.get(planned);
      return result === undefined || result.yielded ? [] : [[planned, result]];
    });
  }

  /** When an object must next be read. */
  dueAt(): number {
    const { syncPeriodMs } = this.context;
    return this.tasks.reduce((dueAt, { tracked }) => Math.min(dueAt, tracked.dueAt(syncPeriodMs)), Infinity);
  }

  private async runTier(tier: readonly PlannedObject[], allowed: WriteMode): Promise<void> {
    // A new webhook whose backend is missing would refuse the objects that are still to come.
    const isPremature = !this.allApplied && tier.some(({ manifest }) => tierOf(manifest) === 'interceptor');
    const mode = allowed === 'all' && isPremature && !this.isDeployed ? 'existing' : allowed;
    const due: ObjectTask[] = [];
    for (const planned of tier) {
      await this.pause();
      const task = this.taskFor(planned, mode);
      if (task === undefined) continue;
      this.tasks.push(task);
      const { cacheKey, result } = task.tracked;
      const isCached = cacheKey === this.cacheKeyOf(task, result);
      if (isCached && task.tracked.dueAt(this.context.syncPeriodMs) > Date.now()) this.results.set(planned, result);
      else due.push(task);
    }
    if (due.length > 0) {
      const syncAll = (): Promise<ObjectResult[]> => mapLimited(due, PARALLEL_OBJECTS, (task) => this.sync(task));
      await this.context.report.timed('apply', syncAll, (results) => results.every(({ failure }) => !failure));
    }
    for (const planned of tier) {
      if (!this.results.has(planned)) this.results.set(planned, await this.unserved(planned));
      await this.pause();
      this.allApplied &&= this.results.get(planned)?.applied ?? false;
    }
  }

  /** Undefined if the object cannot be worked on yet. */
  private taskFor(planned: PlannedObject, mode: WriteMode): ObjectTask | undefined {
    const { context, request } = this;
    const { resource, definedBy } = planned;
    const wasApplied = this.isDeployed || context.tracker.objects.get(planned.key)?.applied?.digest === planned.digest;
    if (!wasApplied && (mode === 'drift' || mode === 'none')) return void this.results.set(planned, NOT_YET_APPLIED);
    const crd = definedBy === undefined ? undefined : request.release.plan.objects.get(definedBy);
    // A CRD in a later wave has no result yet, and may well be in the cluster already.
    const crdHealth = crd && this.results.get(crd)?.health;
    if (!wasApplied && crdHealth !== undefined && crdHealth.state !== 'Healthy') {
      return void this.results.set(planned, AWAITING_CRD);
    }
    if (resource === undefined) return undefined;
    // A spread of the request takes several times as long, and each run does this for every object.
    const { release, deploy, mayPrune } = request;
    return { release, deploy, mayPrune, mode, context, planned, resource, tracked: context.tracker.of(planned.key) };
  }

  /** A failure, or a result that left work undone, is valid only for the same mode and the same deploy. */
  private cacheKeyOf({ planned, mode, deploy }: ObjectTask, { applied, drift, health }: ObjectResult): string {
    const isUnfinished = !applied || drift !== undefined || health.state === 'Missing' || health.state === 'Failed';
    return (
      planned.digest +
      (planned.targetedBy?.join() ?? '') +
      this.optionsDigest +
      this.ruleDigestOf(planned) +
      (isUnfinished ? mode + deploy.number : '')
    );
  }

  private ruleDigestOf({ scope, id }: PlannedObject): string {
    const known = this.ruleDigests.get(scope);
    if (known !== undefined) return known;
    const rule = ruleFor(this.context.healthRules, id);
    const digest = rule === undefined ? '' : digestOf([rule.metadata.name, rule.spec]);
    this.ruleDigests.set(scope, digest);
    return digest;
  }

  private async sync(task: ObjectTask): Promise<ObjectResult> {
    const { context, release, planned, resource, tracked } = task;
    tracked.begin(await context.tracker.follow(resource, planned.id.namespace, context.signal));
    let result: ObjectResult | undefined;
    try {
      result = await converge(task);
      tracked.failures = 0;
    } catch (error) {
      if (isUnserved(error)) release.plan.hasUnknownKinds = true;
      const { details } = failureOf(error, 'apply', whereIs(planned), planned.id);
      const recheckAt = Date.now() + retryDelayMs(++tracked.failures, context.syncPeriodMs);
      result = { health: failed(details.cause), applied: false, failure: details, recheckAt };
    } finally {
      tracked.end(result && { cacheKey: this.cacheKeyOf(task, result), result });
    }
    this.results.set(planned, result);
    return result;
  }

  private async unserved(planned: PlannedObject): Promise<ObjectResult> {
    const { details } = unknownKind(planned, await this.context.cluster.discovery.apis());
    return { health: failed(details.cause), applied: false, failure: details };
  }

  /** An unbound claim blocks nothing, since its first consumer may be in a later wave. */
  private blocksLaterWaves(planned: PlannedObject): boolean {
    const result = this.results.get(planned);
    if (!result?.applied) return true;
    return result.health.state !== 'Healthy' && result.health !== UNBOUND && !mayNeedLaterStep([planned, result]);
  }
}
