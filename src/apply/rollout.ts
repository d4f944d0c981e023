import { digestOf } from '../api/json.ts';
import { mapLimited } from '../host/concurrency.ts';
import { retryDelayMs } from '../host/retry.ts';
import { failureOf, isUnserved, unknownKind, whereIs } from './failures.ts';
import { UNBOUND } from './health/health.ts';
import { failed, progressing } from './health/verdict.ts';
import type { Finding } from './live/tracked.ts';
import { converge, WITHHELD } from './object/converge.ts';
import type { Step, WriteMode } from './object/step.ts';
import { PARALLEL_OBJECTS, type Pass } from './pass.ts';
import { tierOf } from './plan/order.ts';
import type { Planned } from './plan/plan.ts';
import { isContainer } from './protection.ts';
import type { Release } from './release.ts';

const AWAITING_CRD: Finding = { health: progressing('it waits for its CRD'), applied: false };

/** Records a wave's scopes in one write. */
export function coverWave({ ledger }: Pass, wave: readonly Planned[][]): Promise<void> {
  const scopes = wave.flat().flatMap(({ resource, external, scope }) => (resource && !external ? scope : []));
  return ledger.cover(scopes.filter((scope) => !ledger.wasRefused(scope)));
}

/** Works through a release's waves and tiers, and looks only at the objects that are due. */
export class Rollout {
  readonly findings = new Map<Planned, Finding>();
  private readonly steps: Step[] = [];
  private readonly optionsDigest: string;
  private allApplied = true;

  constructor(
    private readonly pass: Pass,
    private readonly release: Release,
  ) {
    this.optionsDigest = digestOf(pass.options);
  }

  /** `gate` is asked once the first Namespaces and CRDs, which hooks may need, are there. False holds all else back. */
  async run(allowed: WriteMode, gate: () => Promise<boolean>): Promise<void> {
    const { pass, release } = this;
    let mode = allowed;
    let asked = false;
    const passGate = async (): Promise<void> => {
      if (!asked && mode === 'all' && !(await gate())) mode = 'mend';
      asked = true;
    };
    for (const wave of release.plan.waves) {
      const objects = wave.flat();
      if (mode === 'all') await coverWave(pass, wave);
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
    const { syncPeriodMs } = this.pass;
    let dueAt = Infinity;
    for (const { tracked } of this.steps) dueAt = Math.min(dueAt, tracked.dueAt(syncPeriodMs));
    return dueAt;
  }

  private async runTier(tier: readonly Planned[], allowed: WriteMode): Promise<void> {
    // A new webhook whose backend is missing would refuse the very objects that are still to come.
    const premature = !this.allApplied && tier.some(({ manifest }) => tierOf(manifest) === 'interceptor');
    const mode = allowed === 'all' && premature && !this.release.settled ? 'existing' : allowed;
    const due: Step[] = [];
    for (const planned of tier) {
      const step = this.stepFor(planned, mode);
      if (step === undefined) continue;
      this.steps.push(step);
      const { basis, finding } = step.tracked;
      if (basis === this.basisOf(step, finding) && step.tracked.dueAt(this.pass.syncPeriodMs) > Date.now()) {
        this.findings.set(planned, finding);
      } else due.push(step);
    }
    if (due.length > 0) {
      const lookAtAll = (): Promise<Finding[]> => mapLimited(due, PARALLEL_OBJECTS, (step) => this.look(step));
      await this.pass.report.timed('apply', lookAtAll, (findings) => findings.every(({ failure }) => !failure));
    }
    for (const planned of tier) {
      if (!this.findings.has(planned)) this.findings.set(planned, await this.unserved(planned));
      this.allApplied &&= this.findings.get(planned)?.applied ?? false;
    }
  }

  /** Undefined if the object cannot be worked on yet. */
  private stepFor(planned: Planned, mode: WriteMode): Step | undefined {
    const { pass, release } = this;
    const { resource, definedBy } = planned;
    const known = release.settled || pass.tracker.objects.get(planned.key)?.delivered?.digest === planned.digest;
    if (!known && (mode === 'mend' || mode === 'none')) return void this.findings.set(planned, WITHHELD);
    const crd = definedBy === undefined ? undefined : release.plan.objects.get(definedBy);
    // A CRD in a later wave has no finding yet, and may well be in the cluster already.
    const crdHealth = crd && this.findings.get(crd)?.health;
    if (!known && crdHealth !== undefined && crdHealth.state !== 'Healthy') {
      return void this.findings.set(planned, AWAITING_CRD);
    }
    return resource && { pass, release, planned, resource, tracked: pass.tracker.of(planned.key), mode };
  }

  /** A finding that left work undone holds only for the mode and the release that it was made in. */
  private basisOf({ planned, mode, release }: Step, { applied, drift, health }: Finding): string {
    const unfinished = !applied || drift !== undefined || health.state === 'Missing';
    return planned.digest + this.optionsDigest + (unfinished ? mode + release.id : '');
  }

  private async look(step: Step): Promise<Finding> {
    const { pass, planned, resource, tracked } = step;
    tracked.begin(await pass.tracker.follow(resource, planned.id.namespace, pass.signal));
    let finding: Finding | undefined;
    try {
      finding = await converge(step);
      tracked.failures = 0;
    } catch (error) {
      if (isUnserved(error)) this.release.plan.provisional = true;
      const { details } = failureOf(error, 'apply', whereIs(planned), planned.id);
      const recheckAt = Date.now() + retryDelayMs(++tracked.failures, pass.syncPeriodMs);
      finding = { health: failed(details.cause), applied: false, failure: details, recheckAt };
    } finally {
      tracked.end(finding && { basis: this.basisOf(step, finding), finding });
    }
    this.findings.set(planned, finding);
    return finding;
  }

  private async unserved(planned: Planned): Promise<Finding> {
    const { details } = unknownKind(planned, await this.pass.cluster.discovery.catalogue());
    return { health: failed(details.cause), applied: false, failure: details };
  }

  /** A claim may be waiting for a consumer that is in a later wave. */
  private blocksLaterWaves(planned: Planned): boolean {
    const { applied = false, health } = this.findings.get(planned) ?? {};
    return !applied || (health?.state !== 'Healthy' && health !== UNBOUND);
  }
}
