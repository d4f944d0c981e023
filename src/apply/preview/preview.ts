import { describeFailure } from '../../api/failure.ts';
import type { KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { hasCode, ignoreCodes } from '../../kube/errors.ts';
import { PARALLEL_OBJECTS, type ApplyContext } from '../context.ts';
import { describeHook, type PlannedChange } from '../diff/report.ts';
import { failureOf, unknownKind } from '../failures.ts';
import { DeployHooks } from '../hooks/deploy-hooks.ts';
import { TrackedObject } from '../live/tracked.ts';
import type { ApplyPlan, PlannedObject } from '../plan/plan.ts';
import { checkHook, forecastObject, type Look } from './object.ts';
import { Prerequisites } from './prerequisites.ts';
import { forecastRemovals } from './removal.ts';
import type { Outcome } from './update.ts';

const MAX_TRIES = 8;

type Judge = (look: Look) => Promise<Outcome>;

/** What `deploy` would do with a plan. The pass's client must turn every write into a dry run. */
export class Preview {
  private readonly prerequisites: Prerequisites;
  private readonly found = new Map<PlannedObject, KubeObject>();

  constructor(
    private readonly context: ApplyContext,
    private readonly plan: ApplyPlan,
  ) {
    this.prerequisites = new Prerequisites(context, plan);
  }

  /** The objects in the order of their apply, then the hooks, then what is removed. */
  async changes(): Promise<PlannedChange[]> {
    const { context, plan } = this;
    const objects = await mapLimited(plan.waves.flat(2), PARALLEL_OBJECTS, (planned) =>
      this.forecast(planned, forecastObject),
    );
    const due = await new DeployHooks(context, { plan, settled: false }).due();
    const hooks = await mapLimited([...plan.hooksAndPlans.values()], PARALLEL_OBJECTS, (planned) =>
      this.forecastHook(planned, due),
    );
    return [...objects, ...hooks, ...(await forecastRemovals(context, plan, [...this.found.values()]))];
  }

  private async forecastHook({ key, manifest }: PlannedObject, due: readonly string[]): Promise<PlannedChange> {
    const runs = [...this.plan.runs].flatMap(([name, groups]) =>
      groups.flat().flatMap((planned) => (planned.key === key ? [{ name, planned }] : [])),
    );
    const running = runs.filter(({ name }) => due.includes(name));
    if (running[0] === undefined) {
      const note = `not now: it ${describeHook(runs.map(({ name }) => name))}`;
      return { action: 'hook', object: manifest, pending: false, note };
    }
    const { planned } = running[0];
    return this.forecast(planned, async (look) => {
      const remarks = [describeHook(running.map(({ name }) => name)), (await checkHook(look)) ?? []].flat();
      return { action: 'hook', after: planned.manifest, note: remarks.join('; ') };
    });
  }

  private async forecast(planned: PlannedObject, judge: Judge): Promise<PlannedChange> {
    const { context, prerequisites } = this;
    const outcome = await this.look(context, planned, judge)
      .catch(async (error: unknown) => {
        if (!(await prerequisites.mayGainRight(error))) throw error;
        const client = context.cluster.client.with({ dryRun: true, signal: context.signal });
        const asUser = await this.look({ ...context, client }, planned, judge);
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

  private async look(context: ApplyContext, planned: PlannedObject, judge: Judge): Promise<Outcome> {
    const { prerequisites } = this;
    const { resource, manifest, id } = planned;
    const apis = await context.cluster.discovery.apis();
    if (resource === undefined) {
      const note = await prerequisites.excuseForKind(planned);
      if (note === undefined) throw unknownKind(planned, apis);
      return { action: 'create', after: manifest, note };
    }
    // The same change may bring the version, and the object be there in another.
    const served = apis.find(manifest.apiVersion, manifest.kind) ?? apis.versionsOf(id)[0];
    for (let tries = 1; ; tries++) {
      const read = served && context.client.get(served, manifest.metadata);
      const live = read && (await ignoreCodes(planned.external === 'ignored' ? [403] : [], read));
      if (live !== undefined) this.found.set(planned, live);
      try {
        return await judge({
          context,
          planned,
          resource,
          live,
          prerequisites,
          tracked: new TrackedObject(planned.key),
        });
      } catch (error) {
        if (tries === MAX_TRIES || !hasCode(error, 409)) throw error;
      }
    }
  }
}
