// What becomes of the objects that an App of the base no longer renders, by the agent's rules as far as files can tell.
import { APP_KIND } from '../../../../api/app.ts';
import { ANNOTATION } from '../../../../api/marks.ts';
import { describeObject, kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { applyOptionsOf } from '../../../../api/spec/deploy.ts';
import { tierOf } from '../../../../apply/plan/order.ts';
import { contains, isContainer, protectionOf } from '../../../../apply/protection.ts';
import { waitOf } from '../../../../apply/removal/limit.ts';
import type { CheckedApp, PlacedObject } from '../apps.ts';
import { groupBy } from '../../../../host/groups.ts';
import { deployedBy, holdingsOf, takesFrom, type Holding } from '../owners.ts';
import { keepReasonsOf } from './keep-reasons.ts';
import type { Pairs } from './pairs.ts';

export type Fate = { action: 'prune' | 'keep'; note?: string } | { action: 'move'; to: Holding; note?: undefined };

/** What becomes of an App that only the base has. `note` says why it stays, or what its removal waits for. */
export interface End {
  action: 'prune' | 'keep' | 'unknown';
  note?: string;
}

export class Fates {
  /** For the objects of the base. */
  readonly objects = new Map<CheckedApp, Map<PlacedObject, Fate>>();
  readonly ends = new Map<CheckedApp, End>();
  private readonly holders: Map<string, Holding[]>;
  private readonly children: Map<KubeObject, CheckedApp[]>;
  /** The Apps of the working tree that are not rendered. */
  private readonly unrendered: CheckedApp[];

  /** `unfollowed` are roots of the base that the working tree may still have. */
  constructor(
    private readonly pairs: Pairs,
    unfollowed: ReadonlySet<CheckedApp>,
  ) {
    this.holders = groupBy(holdingsOf(pairs.head), ({ app, object }) => pairs.clusterOf(app) + object.key);
    this.children = groupBy(pairs.base, ({ instance, manifest }) => instance ?? manifest);
    this.unrendered = pairs.head.filter(({ outcome }) => outcome !== 'rendered');
    for (const app of pairs.base) {
      const now = pairs.after.get(app);
      const end: End | undefined = unfollowed.has(app) ? { action: 'unknown' } : now ? undefined : this.endOf(app);
      if (end) this.ends.set(app, end);
      if (now ? now.outcome === 'rendered' : end?.action === 'prune')
        this.objects.set(app, this.fatesOf(app, now, end?.note));
    }
    for (const app of this.objects.keys()) this.settleContainers(app);
  }

  private endOf({ parent, instance, manifest }: CheckedApp): End {
    if (parent === undefined) return { action: 'prune' };
    if (this.ends.get(parent)?.action === 'keep') return { action: 'keep', note: `its parent ${parent.label} stays` };
    const object = parent.objects.find((one) => one.manifest === (instance ?? manifest));
    const fate = object && this.objects.get(parent)?.get(object);
    return fate === undefined || fate.action === 'move' ? { action: 'unknown' } : fate;
  }

  /** `now` is undefined for an App that is torn down, and `wait` is what that waits for. */
  private fatesOf(app: CheckedApp, now: CheckedApp | undefined, wait: string | undefined): Map<PlacedObject, Fate> {
    const staying = new Set(now?.objects.map(({ key }) => key));
    const leaving = deployedBy(app).filter(({ key }) => !staying.has(key));
    if (leaving.length === 0) return new Map();
    const whyKept = keepReasonsOf(now ?? app, now ? leaving : []);
    const fates = new Map(
      leaving.map((object) => [
        object,
        this.fateOf({ app, object }, whyKept(object), wait ?? this.waitForFamily({ app, object })),
      ]),
    );
    const pruned = leaving.filter((object) => fates.get(object)?.action === 'prune');
    const limit =
      now &&
      this.waitForApproval(
        app,
        now,
        leaving.filter((object) => fates.get(object)?.action !== 'move'),
      );
    for (const object of pruned.filter(({ manifest }) => limit?.objects.has(manifest))) {
      fates.set(object, { action: 'prune', note: limit?.note });
    }
    return fates;
  }

  private fateOf({ app, object }: Holding, whyKept: string | undefined, wait: string | undefined): Fate {
    const others = this.holders.get(this.pairs.clusterOf(app) + object.key) ?? [];
    const hadIt = (other: Holding): boolean =>
      this.pairs.before.get(other.app)?.objects.some(({ key }) => key === object.key) ?? false;
    const to = others.find(
      (other) => this.pairs.areFamily(app, other.app) || (hadIt(other) && takesFrom(other.object, app)),
    );
    if (to !== undefined && !(to.object.isChartCrd && hadIt(to))) return { action: 'move', to };
    const [other] = others;
    if (other?.object.isChartCrd && hadIt(other))
      return { action: 'keep', note: `the App ${other.app.label} shares it` };
    if (whyKept !== undefined) return { action: 'keep', note: whyKept };
    if (other === undefined) return { action: 'prune', note: wait };
    const note = `the App ${other.app.label} then creates it anew. To move it, first deploy it there with ${ANNOTATION.takeFrom}`;
    return { action: 'prune', note };
  }

  /** A parent prunes a child App although another fails to render, but not while the API server refuses one. */
  private waitForFamily({ app, object }: Holding): string | undefined {
    const family = this.unrendered.filter((other) => this.pairs.areFamily(app, other) && other.target === app.target);
    const isChild = kindKeyOf(object.manifest) === APP_KIND;
    const failed = family.find(({ outcome, spec }) => outcome === 'failed' && !(isChild && spec));
    if (failed) return `waits while the App ${failed.label} fails`;
    const fresh = family.find((other) => other.outcome === 'notChecked' && !this.pairs.before.has(other));
    return fresh && !isChild ? `unless it moves to the new App ${fresh.label}, which is not checked` : undefined;
  }

  private waitForApproval(
    app: CheckedApp,
    now: CheckedApp,
    leaving: readonly PlacedObject[],
  ): { objects: Set<KubeObject>; note: string } | undefined {
    const manifests = leaving.map(({ manifest }) => manifest);
    const isChild = (manifest: KubeObject): boolean => kindKeyOf(manifest) === APP_KIND || this.children.has(manifest);
    const children = manifests.filter(isChild);
    if (children.length === 0) return undefined;
    const wait = waitOf(
      { children: deployedBy(app).filter(({ manifest }) => isChild(manifest)).length },
      {
        children,
        others: manifests.filter((manifest) => !isChild(manifest)),
        renamed: new Set(children.filter((child) => this.children.get(child)?.some((one) => this.isRenamed(one)))),
        rendered: this.pairs.head.filter(({ parent }) => parent === now).length,
        limit: applyOptionsOf(now.spec ?? {}).pruneLimit,
      },
    );
    return wait && { objects: new Set(wait.objects), note: `waits for towline approve: ${wait.summary}` };
  }

  /** As in `renamedIn`: its family renders most of its objects, and all its workloads and custom objects. */
  private isRenamed(child: CheckedApp): boolean {
    const objects = deployedBy(child);
    const lost = objects.filter(
      (object) => this.fateOf({ app: child, object }, undefined, undefined).action !== 'move',
    );
    const isEssential = ({ manifest }: PlacedObject): boolean => ['workload', 'custom'].includes(tierOf(manifest));
    return !child.instance && child.home === '' && !lost.some(isEssential) && lost.length * 2 < objects.length;
  }

  /** A Namespace or CRD is kept for what stays in it, unless it is marked to be pruned, and then takes that along. */
  private settleContainers(app: CheckedApp): void {
    const fates = this.objects.get(app) ?? new Map<PlacedObject, Fate>();
    const containers = [...fates].filter(([{ manifest }, { action }]) => action === 'prune' && isContainer(manifest));
    if (containers.length === 0) return;
    const isHere = (other: CheckedApp): boolean => this.pairs.clusterOf(other) === this.pairs.clusterOf(app);
    const kept = [...this.objects].flatMap(([other, some]) =>
      isHere(other) ? [...some].flatMap(([object, { action }]) => (action === 'keep' ? { object, some } : [])) : [],
    );
    const rendered = this.pairs.head.filter(isHere).flatMap(deployedBy);
    const own = this.pairs.after.get(app)?.objects ?? [];
    for (const [container, fate] of containers) {
      const isInside = ({ id }: PlacedObject): boolean => contains(container.manifest, id);
      const isMarked = protectionOf(container.manifest).verdict === 'none';
      const keptInside = kept.filter(({ object }) => isInside(object));
      const inside = rendered.find(isInside) ?? keptInside[0]?.object;
      const named = inside && describeObject(inside.id);
      if (inside && (!isMarked || own.some(isInside))) {
        fates.set(container, { action: 'keep', note: `it holds ${named}` });
        continue;
      }
      const note = isMarked
        ? `with all that it holds${named ? `, such as ${named}` : ''}`
        : 'only if the App created it, and it holds nothing else';
      fates.set(container, { action: 'prune', note: [fate.note, note].filter(Boolean).join('; ') });
      for (const { object, some } of keptInside)
        some.set(object, { action: 'prune', note: `it goes with ${describeObject(container.id)}` });
    }
  }
}
