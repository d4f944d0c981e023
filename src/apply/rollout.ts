import { digestOf } from '../api/json.ts';
import { mapLimited } from '../host/concurrency.ts';
import { retryDelayMs } from '../host/retry.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from './context.ts';
import { failureOf, isUnserved, unknownKind, whereIs } from './failures.ts';
import { UNBOUND } from './health/health.ts';
import { failed, progressing } from './health/verdict.ts';
import type { ObjectResult } from './live/tracked.ts';
import { converge, WITHHELD } from './object/converge.ts';
import type { Step, WriteMode } from './object/step.ts';
import { tierOf } from './plan/order.ts';
import type { PlannedObject } from './plan/plan.ts';
import { isContainer } from './protection.ts';
import type { Release } from './release.ts';

const AWAITING_CRD: ObjectResult = { health: progressing('it waits for its CRD'), applied: false };

/** Records a wave's scopes in one write. */
export function coverWave({ inventory }: ApplyContext, wave: readonly PlannedObject[][]): Promise<void> {
  const scopes = wave.flat().flatMap(({ resource, external, scope }) => (resource && !external ? scope : []));
  return inventory.cover(scopes.filter((scope) => !inventory.wasRefused(scope)));
}

/** Works through a release's waves and tiers, and looks only at the objects that are due. */
export class Rollout {
  readonly results = new Map<PlannedObject, ObjectResult>();
  private readonly steps: Step[] = [];
  private readonly optionsDigest: string;
  private allApplied = true;

  constructor(
    private readonly context: ApplyContext,
    private readonly release: Release,
  ) {
    this.optionsDigest = digestOf(context.options);
  }

  /** `gate` is asked once the first Namespaces and CRDs, which hooks may need, are there. False holds all else back. */
  async run(allowed: WriteMode, gate: () => Promise<boolean>): Promise<void> {
    const { context, release } = this;
    let mode = allowed;
    let asked = false;
    const passGate = async (): Promise<void> => {
      if (!asked && mode === 'all' && !(await gate())) mode = 'mend';
      asked = true;
    };
    for (const wave of release.plan.waves) {
      const objects = wave.flat();
      if (mode === 'all') await coverWave(context, wave);
      for (const tier of wave) {
        if (!tier.every(({ manifest }) => isContainer(manifest))) await passGate();
        await this.runTier(tier, mode);
      }
      const blocked = !release.settled && objects.some((planned) => this.blocksLaterWaves(planned));
      if (mode === 'all' && blocked) mode = 'mend';
    }
    await passGate();
  }

  /** When an object must next be looked at. */
  dueAt(): number {
    const { syncPeriodMs } = this.context;
    let dueAt = Infinity;
    for (const { tracked } of this.steps) dueAt = Math.min(dueAt, tracked.dueAt(syncPeriodMs));
    return dueAt;
  }

  private async runTier(tier: readonly PlannedObject[], allowed: WriteMode): Promise<void> {
    // A new webhook whose backend is missing would refuse the very objects that are still to come.
    const premature = !this.allApplied && tier.some(({ manifest }) => tierOf(manifest) === 'interceptor');
    const mode = allowed === 'all' && premature && !this.release.settled ? 'existing' : allowed;
    const due: Step[] = [];
    for (const planned of tier) {
      const step = this.stepFor(planned, mode);
      if (step === undefined) continue;
      this.steps.push(step);
      const { basis, result } = step.tracked;
      if (basis === this.basisOf(step, result) && step.tracked.dueAt(this.context.syncPeriodMs) > Date.now()) {
        this.results.set(planned, result);
      } else due.push(step);
    }
    if (due.length > 0) {
      const lookAtAll = (): Promise<ObjectResult[]> => mapLimited(due, PARALLEL_OBJECTS, (step) => this.look(step));
      await this.context.report.timed('apply', lookAtAll, (results) => results.every(({ failure }) => !failure));
    }
    for (const planned of tier) {
      if (!this.results.has(planned)) this.results.set(planned, await this.unserved(planned));
      this.allApplied &&= this.results.get(planned)?.applied ?? false;
    }
  }

  /** Undefined if the object cannot be worked on yet. */
  private stepFor(planned: PlannedObject, mode: WriteMode): Step | undefined {
    const { context, release } = this;
    const { resource, definedBy } = planned;
    const known = release.settled || context.tracker.objects.get(planned.key)?.delivered?.digest === planned.digest;
    if (!known && (mode === 'mend' || mode === 'none')) return void this.results.set(planned, WITHHELD);
    const crd = definedBy === undefined ? undefined : release.plan.objects.get(definedBy);
    // A CRD in a later wave has no finding yet, and may well be in the cluster already.
    const crdHealth = crd && this.results.get(crd)?.health;
    if (!known && crdHealth !== undefined && crdHealth.state !== 'Healthy') {
      return void this.results.set(planned, AWAITING_CRD);
    }
    return resource && { context, release, planned, resource, tracked: context.tracker.of(planned.key), mode };
  }

  /** A finding that left work undone holds only for the mode and the release that it was made in. */
  private basisOf({ planned, mode, release }: Step, { applied, drift, health }: ObjectResult): string {
    const unfinished = !applied || drift !== undefined || health.state === 'Missing';
    return planned.digest + this.optionsDigest + (unfinished ? mode + release.id : '');
  }

  private async look(step: Step): Promise<ObjectResult> {
    const { context, planned, resource, tracked } = step;
    tracked.begin(await context.tracker.follow(resource, planned.id.namespace, context.signal));
    let result: ObjectResult | undefined;
    try {
      result = await converge(step);
      tracked.failures = 0;
    } catch (error) {
      if (isUnserved(error)) this.release.plan.provisional = true;
      const { details } = failureOf(error, 'apply', whereIs(planned), planned.id);
      const recheckAt = Date.now() + retryDelayMs(++tracked.failures, context.syncPeriodMs);
      result = { health: failed(details.cause), applied: false, failure: details, recheckAt };
    } finally {
      tracked.end(result && { basis: this.basisOf(step, result), result });
    }
    this.results.set(planned, result);
    return result;
  }

  private async unserved(planned: PlannedObject): Promise<ObjectResult> {
    const { details } = unknownKind(planned, await this.context.cluster.discovery.apis());
    return { health: failed(details.cause), applied: false, failure: details };
  }

  /** A claim may be waiting for a consumer that is in a later wave. */
  private blocksLaterWaves(planned: PlannedObject): boolean {
    const { applied = false, health } = this.results.get(planned) ?? {};
    return !applied || (health?.state !== 'Healthy' && health !== UNBOUND);
  }
}
