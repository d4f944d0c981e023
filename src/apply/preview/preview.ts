import { describeFailure } from '../../api/failure.ts';
import type { KubeObject } from '../../api/object.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { hasCode, unless } from '../../kube/errors.ts';
import { describeHook, type Forecast } from '../diff/report.ts';
import { failureOf, unknownKind } from '../failures.ts';
import { DeployHooks } from '../hooks/deploy-hooks.ts';
import { Tracked } from '../live/tracked.ts';
import { PARALLEL_OBJECTS, type Pass } from '../pass.ts';
import type { Plan, Planned } from '../plan/plan.ts';
import { checkHook, forecastObject, type Look } from './object.ts';
import { Prerequisites } from './prerequisites.ts';
import { forecastRemovals } from './removal.ts';
import type { Outcome } from './update.ts';

const MAX_TRIES = 8;

type Judge = (look: Look) => Promise<Outcome>;

/** What `deploy` would do with a plan. The pass's client must turn every write into a dry run. */
export class Preview {
  private readonly prerequisites: Prerequisites;
  private readonly found = new Map<Planned, KubeObject>();

  constructor(
    private readonly pass: Pass,
    private readonly plan: Plan,
  ) {
    this.prerequisites = new Prerequisites(pass, plan);
  }

  /** The objects in the order of their apply, then the hooks, then what is removed. */
  async forecasts(): Promise<Forecast[]> {
    const { pass, plan } = this;
    const objects = await mapLimited(plan.waves.flat(2), PARALLEL_OBJECTS, (planned) =>
      this.forecast(planned, forecastObject),
    );
    const due = await new DeployHooks(pass, { plan, settled: false }).due();
    const hooks = await mapLimited([...plan.occasional.values()], PARALLEL_OBJECTS, (planned) =>
      this.forecastHook(planned, due),
    );
    return [...objects, ...hooks, ...(await forecastRemovals(pass, plan, [...this.found.values()]))];
  }

  private async forecastHook({ key, manifest }: Planned, due: readonly string[]): Promise<Forecast> {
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

  private async forecast(planned: Planned, judge: Judge): Promise<Forecast> {
    const { pass, prerequisites } = this;
    const outcome = await this.look(pass, planned, judge)
      .catch(async (error: unknown) => {
        if (!(await prerequisites.mayGainRight(error))) throw error;
        const client = pass.cluster.client.with({ dryRun: true, signal: pass.signal });
        const asUser = await this.look({ ...pass, client }, planned, judge);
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

  private async look(pass: Pass, planned: Planned, judge: Judge): Promise<Outcome> {
    const { prerequisites } = this;
    const { resource, manifest, id } = planned;
    const catalogue = await pass.cluster.discovery.catalogue();
    if (resource === undefined) {
      const note = await prerequisites.excuseForKind(planned);
      if (note === undefined) throw unknownKind(planned, catalogue);
      return { action: 'create', after: manifest, note };
    }
    // The same change may bring the version, and the object be there in another.
    const served = catalogue.find(manifest.apiVersion, manifest.kind) ?? catalogue.versionsOf(id)[0];
    for (let tries = 1; ; tries++) {
      const read = served && pass.client.get(served, manifest.metadata);
      const live = read && (await unless(planned.external === 'ignored' ? [403] : [], read));
      if (live !== undefined) this.found.set(planned, live);
      try {
        return await judge({ pass, planned, resource, live, prerequisites, tracked: new Tracked(planned.key) });
      } catch (error) {
        if (tries === MAX_TRIES || !hasCode(error, 409)) throw error;
      }
    }
  }
}
