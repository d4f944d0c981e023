import { describeFailure } from '../../api/failure.ts';
import { ANNOTATION, annotationOf, withAnnotation } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Deploy } from '../../api/record.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { retry } from '../../host/retry.ts';
import { hasCode, ignoreCodes } from '../../kube/errors.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { describeHook, type PlannedChange } from '../diff/report.ts';
import { failureOf, unknownKind } from '../failures.ts';
import { stampPathsOf } from '../hooks/change.ts';
import { hasHookMark, isSyncHook } from '../hooks/marks.ts';
import { progressIn } from '../hooks/progress.ts';
import { Installation } from '../installation/installation.ts';
import { refuseSecondInstallation } from '../installation/known.ts';
import { TrackedObject } from '../live/tracked.ts';
import { randomFieldsToKeep } from '../object/rebuilt.ts';
import { standsFor } from '../object/replace-digest.ts';
import type { PlannedObject } from '../plan/plan.ts';
import type { Release } from '../release.ts';
import { checkHook, previewObject, type PreviewTarget } from './object.ts';
import { Prerequisites } from './prerequisites.ts';
import { previewRemovals } from './removal.ts';
import type { Outcome } from './update.ts';

const ON_CONFLICT = { maxAttempts: 8, isRetriable: (error: unknown) => hasCode(error, 409) };

type Predict = (target: PreviewTarget) => Promise<Outcome>;

/** What `applyRelease` would do with a release. The context's client must turn every write into a dry run. */
export class Preview {
  private readonly prerequisites: Prerequisites;
  private readonly found = new Map<PlannedObject, KubeObject>();

  /** `deployed` is the release that the live objects have. It stands in for their keyed digests, which no user can check. */
  constructor(
    private readonly context: ApplyContext,
    private readonly release: Release,
    private readonly deployed?: Release,
  ) {
    this.prerequisites = new Prerequisites(context, release.plan);
  }

  /**
   * The objects in the order of their apply, then the hooks, then what is removed. `kind` says which hooks would run,
   * and is undefined if the release is deployed already.
   */
  async changes(kind: Deploy['kind'] | undefined): Promise<PlannedChange[]> {
    const { context, release } = this;
    const { plan, change } = release;
    const objects = await mapLimited(plan.waves.flat(2), PARALLEL_OBJECTS, (planned) =>
      this.changeOf(planned, previewObject),
    );
    const due = ['pre', 'post'].flatMap((slot) => {
      const run = progressIn(context, slot);
      return run?.finished && run.id === change ? [] : `${slot}-${kind}`;
    });
    const steps = [...plan.notDeployed.values()].filter(
      ({ manifest }) => hasHookMark(manifest) && !isSyncHook(manifest),
    );
    const hooks = await mapLimited(steps, PARALLEL_OBJECTS, (planned) => this.hookChangeOf(planned, due));
    const replaced = [...objects, ...hooks].flatMap(({ action, pending, live }) =>
      action === 'replace' || (action === 'hook' && pending) ? (live ?? []) : [],
    );
    return [...objects, ...hooks, ...(await previewRemovals(context, release, [...this.found.values()], replaced))];
  }

  private async hookChangeOf({ key, manifest }: PlannedObject, due: readonly string[]): Promise<PlannedChange> {
    const runs = [...this.release.plan.runs].flatMap(([name, groups]) =>
      groups.flat().flatMap((planned) => (planned.key === key ? [{ name, planned }] : [])),
    );
    const running = runs.filter(({ name }) => due.includes(name));
    if (running[0] === undefined) {
      const note = `not now: it ${describeHook(runs.map(({ name }) => name))}`;
      return { action: 'hook', object: manifest, pending: false, note };
    }
    const { planned } = running[0];
    const installation = await ignoreCodes([403], Installation.of(this.context, this.release.plan, planned));
    const why = await installation?.whyNotDue();
    if (why !== undefined) return { action: 'hook', object: manifest, pending: false, note: `not now: ${why}` };
    return this.changeOf(planned, async (target) => {
      if (installation?.action === 'install') await refuseSecondInstallation(this.context, this.release.plan);
      const remarks = [describeHook(running.map(({ name }) => name)), (await checkHook(target)) ?? []].flat();
      return { action: 'hook', after: planned.manifest, note: remarks.join('; ') };
    });
  }

  private async changeOf(planned: PlannedObject, predict: Predict): Promise<PlannedChange> {
    const { context, prerequisites } = this;
    const outcome = await this.dryRun(context, planned, predict)
      .catch(async (error: unknown) => {
        if (!(await prerequisites.mayGainRight(error))) throw error;
        const client = context.cluster.client.with({ dryRun: true, signal: context.signal });
        const asUser = await this.dryRun({ ...context, client }, planned, predict);
        const remark = "checked with your rights: the account's own change too";
        return { ...asUser, note: [asUser.note ?? [], remark].flat().join('; ') };
      })
      .catch((error: unknown): Outcome => {
        const { details } = failureOf(error, 'apply', '', planned.id);
        return { action: 'error', note: describeFailure({ ...details, where: planned.origin }) };
      });
    const pending = !['unchanged', 'error'].includes(outcome.action);
    return { ...outcome, object: planned.manifest, live: this.found.get(planned), pending };
  }

  private async dryRun(context: ApplyContext, planned: PlannedObject, predict: Predict): Promise<Outcome> {
    const { prerequisites } = this;
    const { resource, manifest, id } = planned;
    const apis = await context.cluster.discovery.apis();
    if (resource === undefined) {
      const note = await prerequisites.noteForKind(planned);
      if (note === undefined) throw unknownKind(planned, apis);
      return { action: 'create', after: manifest, note };
    }
    // The same change may add the API version, and the object may exist in another.
    const served = apis.find(manifest.apiVersion, manifest.kind) ?? apis.versionsOf(id)[0];
    return retry(ON_CONFLICT, async () => {
      const read = served && context.client.get(served, manifest.metadata);
      const live = read && (await ignoreCodes(planned.external && planned.external !== 'awaited' ? [403] : [], read));
      if (live !== undefined) this.found.set(planned, live);
      const target = { context, planned, resource, prerequisites, tracked: new TrackedObject(planned.key) };
      return predict({ ...target, ...(live ? this.asAgentSees(planned, live) : { live }) });
    });
  }

  /** An object that has its manifest gets the planned digest, and keeps its stamp and its random values. */
  private asAgentSees(planned: PlannedObject, live: KubeObject): Pick<PreviewTarget, 'live' | 'keptFields'> {
    const { context, release, deployed } = this;
    const [deploy] = context.store.record.deploys ?? [];
    const digest = annotationOf(live, ANNOTATION.digest);
    const before = deployed?.plan.objects.get(planned.key)?.digest;
    const random = deploy && randomFieldsToKeep({ release, deploy, planned }, live);
    const wasApplied = standsFor(release, before, planned.digest, false);
    if (digest === undefined || !(random || standsFor(release, digest, planned.digest, wasApplied))) return { live };
    const keptFields = [...(random ?? []), ...stampPathsOf(planned.manifest)];
    return { live: withAnnotation(live, ANNOTATION.digest, planned.digest), keptFields };
  }
}
