import { isDeepStrictEqual } from 'node:util';
import { APP_KIND, appKey, type App } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import { provenOwnerOf } from '../../api/marks.ts';
import { idOf, kindKeyOf, objectKey, type KubeObject } from '../../api/object.ts';
import { LOCAL_TARGET, readableRecordOf, type DeployRecord } from '../../api/record.ts';
import { isMarkedAsPruned, type Interest, type Siblings } from '../../apply/siblings.ts';
import { untilAborted } from '../../host/concurrency.ts';
import type { ClusterCache } from '../cache.ts';
import type { Run } from '../run.ts';
import { SecretStorage } from '../storage/secret-storage.ts';
import { loadRender } from '../storage/stored-render.ts';
import { childrenOf } from './family.ts';
import { interestsOf, renamedIn, whyNotMoved, type Asker, type Family, type Member, type Unknown } from './moves.ts';

/** When an App first asked about its siblings with a given render, or in its teardown. */
const firstAsked = new WeakMap<object, number>();

/** The siblings, parent and children of a run's App. The run sees one survey of a family, made only if it is needed. */
export class SiblingsOfRun implements Siblings {
  private readonly parentKey: string | undefined;
  private readonly asker: Asker;
  private readonly families = new Map<string, Promise<Family>>();
  private recorded: { app: App; record: DeployRecord }[] | undefined;
  private formerChildren: Promise<Set<string>> | undefined;

  constructor(
    private readonly run: Run,
    private readonly target: ClusterCache,
  ) {
    this.parentKey = provenOwnerOf(run.app);
    this.asker = { key: appKey(run.app.metadata), target: target.cluster.name };
  }

  async revisionOf(key: string): Promise<number | undefined> {
    if ((await this.familyWith(key)) === undefined) return undefined;
    const other = this.run.services.apps.get(key);
    return (other && readableRecordOf(other)?.deploys?.[0]?.releaseRevision) ?? 1;
  }

  async whyNotMoved(other: string, key: string): Promise<string | undefined> {
    return whyNotMoved(await this.survey((await this.familyWith(other)) ?? ''), this.asker, other, key);
  }

  async interestsIn(objects: readonly KubeObject[]): Promise<(Interest | undefined)[]> {
    const { parentKey, run, target, asker } = this;
    const isTerminating = run.app.metadata.deletionTimestamp !== undefined;
    const hasChildren = target.inventory.scopes.some((scope) => scope.startsWith(`${APP_KIND}/`));
    const parents = new Set<string>();
    // A child that goes with its parent waits for no sibling. Until it goes, the parent may only have been renamed.
    if (parentKey !== undefined && !(isTerminating && run.services.apps.get(parentKey)?.metadata.deletionTimestamp))
      parents.add(parentKey);
    if (hasChildren && !isTerminating && asker.target === LOCAL_TARGET) parents.add(asker.key);
    if (objects.length === 0) return [];
    const judges = await Promise.all([...parents].map(async (parent) => interestsOf(await this.survey(parent), asker)));
    return objects.map((object) => {
      const interests = judges.flatMap((judge) => judge(object) ?? []);
      return interests.find(({ kind }) => kind === 'takes') ?? interests[0];
    });
  }

  async renamedAmong(children: readonly KubeObject[]): Promise<Set<KubeObject> | Unknown> {
    const apps = children.filter((child): child is App => kindKeyOf(child) === APP_KIND);
    // Another agent serves the children in another cluster, and this one cannot render them.
    if (this.asker.target !== LOCAL_TARGET || apps.length === 0) return new Set();
    const renamed = renamedIn(await this.survey(this.asker.key));
    return 'unknown' in renamed ? renamed : new Set(apps.filter(({ metadata }) => renamed.has(appKey(metadata))));
  }

  recordsOfJob(key: string): ReturnType<Siblings['recordsOfJob']> {
    return this.others().flatMap(({ app, record }) => {
      const job = record.jobs?.[key];
      if (job === undefined || job.attempt !== undefined) return [];
      return { job, hasDigest: (unkeyed) => this.run.services.key.forApp(app.metadata).areSame(job.digest, unkeyed) };
    });
  }

  manifestPaths(): string {
    const alike = this.others().filter(({ app }) => isDeepStrictEqual(app.spec.fetch, this.run.app.spec.fetch));
    return alike.map(({ record }) => record.manifestFiles?.paths ?? '').join('');
  }

  async isWantedAgain(): Promise<boolean> {
    const { parentKey, run, asker } = this;
    const parent = parentKey === undefined ? undefined : run.services.apps.get(parentKey);
    if (parent === undefined || parent.metadata.deletionTimestamp || !isMarkedAsPruned(run.app)) return false;
    const { children } = await this.survey(appKey(parent.metadata));
    const rendersIt = ({ rendering }: Member): boolean =>
      'deploys' in rendering && rendering.deploys.has(objectKey(idOf(run.app)));
    return children.some(
      (child) => !child.isDropped && (child.key === asker.key ? child.isTerminating : rendersIt(child)),
    );
  }

  /** The siblings that have deployed to the App's cluster, dropped ones included. */
  private others(): { app: App; record: DeployRecord }[] {
    const { parentKey, run, asker } = this;
    const { apps } = run.services;
    if (parentKey === undefined || childrenOf(parentKey, apps.get(parentKey), [run.app]).length === 0) return [];
    return (this.recorded ??= childrenOf(parentKey, apps.get(parentKey), apps.all()).flatMap((app) => {
      const record = readableRecordOf(app);
      return record?.target === asker.target && appKey(app.metadata) !== asker.key ? { app, record } : [];
    }));
  }

  /** The key of the parent whose family has both the App and this other one, as the parent or as a child. */
  private async familyWith(key: string): Promise<string | undefined> {
    const { parentKey, run, asker } = this;
    const { apps } = run.services;
    const other = apps.get(key);
    const isChildOf = (parent: string, app: App): boolean => childrenOf(parent, apps.get(parent), [app]).length > 0;
    if (other !== undefined && isChildOf(asker.key, other)) return asker.key;
    if (parentKey === undefined || !isChildOf(parentKey, run.app)) return undefined;
    if (other !== undefined && key === parentKey) return parentKey;
    if (other !== undefined && provenOwnerOf(other) !== undefined)
      return isChildOf(parentKey, other) ? parentKey : undefined;
    // A child with `noopDelete` is gone before a sibling can take its objects, and a kept one bears no mark.
    const parent = apps.get(parentKey);
    return parent && (await (this.formerChildren ??= formerChildrenOf(run, parent))).has(key) ? parentKey : undefined;
  }

  private survey(parentKey: string): Promise<Family> {
    const { run, target, families } = this;
    const known = families.get(parentKey);
    if (known !== undefined) return known;
    const occasion = run.app.metadata.deletionTimestamp ? run.cache : (target.newest ?? run);
    const since = firstAsked.get(occasion) ?? performance.now();
    firstAsked.set(occasion, since);
    // The survey's own requests need the slot that this run holds.
    run.leaveQueue();
    const family = untilAborted(run.services.families.of(run.services, parentKey, since), run.signal);
    families.set(parentKey, family);
    return family;
  }
}

/** The Apps in the parent's stored renders. */
async function formerChildrenOf({ agentClient, services }: Run, parent: App): Promise<Set<string>> {
  const storage = new SecretStorage(agentClient, parent.metadata, 'render');
  const keys = new Set<string>();
  for (const deploy of readableRecordOf(parent)?.deploys ?? []) {
    try {
      const { objects, layout } = await loadRender(storage, deploy, services.key.forApp(parent.metadata));
      for (const { manifest } of objects.filter(({ manifest }) => kindKeyOf(manifest) === APP_KIND)) {
        const { name, namespace } = manifest.metadata;
        keys.add(appKey({ name, namespace: layout.intoNs ?? (namespace || layout.defaultNamespace) }));
      }
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
    }
  }
  return keys;
}
