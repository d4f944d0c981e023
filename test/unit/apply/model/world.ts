import assert from 'node:assert';
import { appKey } from '../../../../src/api/app.ts';
import { ANNOTATION, annotationOf, LABEL, type Owner } from '../../../../src/api/marks.ts';
import type { KubeObject } from '../../../../src/api/object.ts';
import { object } from '../objects.ts';
import { containersOf, isGarbage, keyOf, mergePatch, put, remove, type Cluster } from './cluster.ts';
import { OWNERS, type Event } from './events.ts';
import { deploy, type Run } from './run.ts';

/** Two Apps, their sources and a cluster that others change too. */
export class World {
  private cluster: Cluster = { objects: new Map(), records: new Map(), clock: 0 };
  private backup: Cluster;
  private readonly renders = new Map<Owner, KubeObject[]>();
  private readonly runs = new Map<Owner, Run>();

  constructor(private readonly note: (decision: string) => void) {
    put(this.cluster, { live: object('Namespace', { name: 'team' }), maker: 'person' });
    this.backup = structuredClone(this.cluster);
  }

  play(event: Event): void {
    const { cluster } = this;
    const stored = 'target' in event ? cluster.objects.get(keyOf(event.target)) : undefined;
    switch (event.type) {
      case 'commit':
        this.renders.set(event.owner, event.manifests ?? this.renders.get(event.owner) ?? []);
        this.runs.set(event.owner, this.start(event.owner));
        break;
      case 'work':
        for (let left = event.requests; left > 0; left--)
          this.runs.get(event.owner)?.next(left === 1 && event.end === 'fail');
        if (event.end === 'crash') for (const owner of OWNERS) this.play({ type: 'commit', owner });
        break;
      case 'create': {
        const marks =
          event.maker === 'rival' ? { metadata: { annotations: { 'meta.helm.sh/release-name': 'a' } } } : {};
        if (!stored) put(cluster, { live: mergePatch(event.target, marks), maker: event.maker });
        break;
      }
      case 'copy':
        if (stored?.holder !== undefined) this.copy(stored.live, event.change, event.controlled);
        break;
      case 'keep': {
        const mark = { metadata: { annotations: { [ANNOTATION.prune]: 'false' } } };
        if (stored) put(cluster, { ...stored, live: mergePatch(stored.live, mark), keptByHand: true });
        break;
      }
      case 'delete':
        remove(cluster, event.target);
        break;
      case 'collect':
        for (const item of cluster.objects.values()) if (isGarbage(cluster, item)) remove(cluster, item.live);
        break;
      case 'backup':
        this.backup = structuredClone(cluster);
        break;
      case 'restore':
        this.runs.clear();
        this.cluster = { objects: new Map(), records: structuredClone(this.backup.records), clock: cluster.clock };
        for (const item of this.backup.objects.values()) put(this.cluster, item);
    }
  }

  /** With no more faults, and each source rid of what it cannot have, the cluster comes to equal the renders. */
  checkConvergence(): void {
    for (let round = 0; round < 4; round++) {
      this.play({ type: 'collect' });
      for (const owner of OWNERS) {
        this.renders.set(owner, this.attainable(owner));
        this.finish(owner);
      }
    }
    const { clock } = this.cluster;
    for (const owner of OWNERS) {
      const app = appKey(owner);
      assert(this.finish(owner), `${app} still fails`);
      const wanted = (this.renders.get(owner) ?? []).filter((manifest) => !this.hasGiven(app, manifest));
      const held = [...this.cluster.objects.values()].filter(({ holder }) => holder === app).map(({ live }) => live);
      const contentOf = (items: KubeObject[]): unknown => new Map(items.map((item) => [keyOf(item), item.spec]));
      assert.deepStrictEqual(contentOf(held), contentOf(wanted), `the objects of ${app} are not its render`);
    }
    assert(this.cluster.clock === clock, 'the Apps keep writing');
  }

  checkTeardown(): void {
    this.renders.clear();
    for (const owner of OWNERS) assert(this.finish(owner), `${appKey(owner)} cannot tear down`);
    for (const [key, { holder, live, adopted, maker }] of this.cluster.objects) {
      assert(holder === undefined, `${holder} left ${key} behind`);
      const wasHeld = adopted || maker === 'app';
      const marks = [live.metadata.labels?.[LABEL.app], annotationOf(live, ANNOTATION.identity)];
      assert(!wasHeld || marks.every((mark) => mark === undefined), `${key} was released with its marks`);
    }
  }

  private start(owner: Owner): Run {
    return deploy({ cluster: this.cluster, owner, note: this.note }, this.renders.get(owner) ?? []);
  }

  private finish(owner: Owner): boolean {
    const run = this.start(owner);
    for (;;) {
      const { done, value } = run.next(false);
      if (done) return value;
    }
  }

  private hasGiven(app: string, manifest: KubeObject): boolean {
    const { holder = app, takes, takenFrom } = this.cluster.objects.get(keyOf(manifest)) ?? {};
    return holder !== app && [takes, takenFrom].includes(app);
  }

  private attainable(owner: Owner): KubeObject[] {
    const app = appKey(owner);
    const allowed = (this.renders.get(owner) ?? []).filter((manifest) => {
      const { holder = app, maker } = this.cluster.objects.get(keyOf(manifest)) ?? {};
      if (maker === 'rival' || maker === 'controller') return false;
      return [app, annotationOf(manifest, ANNOTATION.takeFrom)].includes(holder) || this.hasGiven(app, manifest);
    });
    const exists = (key: string): boolean => this.cluster.objects.has(key) || allowed.map(keyOf).includes(key);
    return allowed.filter((manifest) => containersOf(manifest).every(exists));
  }

  private copy(parent: KubeObject, change: 'name' | 'kind' | 'namespace', controlled: boolean): void {
    const { apiVersion, kind, metadata } = parent;
    const { name, namespace, uid = '' } = metadata;
    if (namespace === undefined) return;
    const changes = {
      name: { metadata: { name: `${name}-child` } },
      kind: { apiVersion: 'v1', kind: 'Secret' },
      namespace: { metadata: { namespace: namespace === 'team' ? 'extra' : 'team' } },
    };
    // An owner reference cannot cross namespaces.
    const ownerReferences =
      controlled && change !== 'namespace' ? [{ apiVersion, kind, name, uid, controller: true }] : undefined;
    const live = mergePatch({ ...parent, metadata: { ...metadata, ownerReferences } }, changes[change]);
    if (!this.cluster.objects.has(keyOf(live)))
      put(this.cluster, { live, maker: ownerReferences ? 'controller' : 'person' });
  }
}
