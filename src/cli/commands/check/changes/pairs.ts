import { instanceKey } from '../../../../api/definition.ts';
import type { CheckedApp } from '../apps.ts';
import { keyOf } from '../findings.ts';
import { groupBy } from '../../../../host/groups.ts';

/** What is the same App, and the same cluster, on both sides. */
export class Pairs {
  /** From the working tree to the base. */
  readonly before = new Map<CheckedApp, CheckedApp>();
  readonly after = new Map<CheckedApp, CheckedApp>();
  private readonly scopes = new Map<CheckedApp, string>();

  constructor(
    readonly base: readonly CheckedApp[],
    readonly head: readonly CheckedApp[],
  ) {
    const [old, fresh] = [groupBy(base, ({ scope }) => scope), groupBy(head, ({ scope }) => scope)];
    const unpaired = new Map([...fresh].filter(([scope]) => scope === '' || !old.has(scope)));
    // A scope has another name if its folder has moved, or if a cluster beside it has come or gone.
    for (const [scope, apps] of [...old].sort(([a], [b]) => Number(fresh.has(b)) - Number(fresh.has(a)))) {
      const now = scope !== '' && fresh.has(scope) ? scope : likest(apps, unpaired);
      const others = new Map(now === undefined ? [] : fresh.get(now)?.map((app) => [identityOf(app), app]));
      if (now !== undefined) unpaired.delete(now);
      for (const app of apps) {
        this.scopes.set(app, now ?? `\0${scope}`);
        const other = others.get(identityOf(app));
        if (other === undefined) continue;
        this.before.set(other, app);
        this.after.set(app, other);
      }
    }
  }

  /** The cluster that an App of either side deploys to. */
  clusterOf(app: CheckedApp): string {
    return `${this.scopes.get(app) ?? app.scope}\0${app.target}\0`;
  }

  /** The App as the working tree has it, or else as the base does. */
  newest(app: CheckedApp): CheckedApp {
    return this.after.get(app) ?? app;
  }

  /** Whether the agent moves an object from an App of the base to one of the working tree with no mark. */
  areFamily(from: CheckedApp, to: CheckedApp): boolean {
    const giver = this.newest(from);
    const parent = giver.parent && this.newest(giver.parent);
    return to.parent === giver || parent === to || (parent !== undefined && parent === to.parent);
  }
}

function identityOf(app: CheckedApp): string {
  return app.instance ? `${app.home}\0${instanceKey(app.instance)}` : keyOf(app);
}

function likest(apps: readonly CheckedApp[], scopes: ReadonlyMap<string, readonly CheckedApp[]>): string | undefined {
  const files = new Map(apps.map((app) => [identityOf(app), app.file]));
  const likeness = (app: CheckedApp): number =>
    !files.has(identityOf(app)) ? 0 : files.get(identityOf(app)) === app.file ? 2 : 1;
  const scores = [...scopes].map(([scope, others]) => ({
    scope,
    score: others.reduce((sum, app) => sum + likeness(app), 0),
  }));
  const [best] = scores.sort((a, b) => b.score - a.score);
  return best !== undefined && (best.score > 0 || (best.scope === '' && apps[0]?.scope === ''))
    ? best.scope
    : undefined;
}
