import { isDeepStrictEqual } from 'node:util';
import { APP_KIND, appKey, type App } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import { provenOwnerOf } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import type { DeployRecord } from '../../api/record.ts';
import { isMarkedAsPruned, type Interest, type Siblings } from '../../apply/siblings.ts';
import { untilAborted } from '../../host/concurrency.ts';
import type { ClusterCache } from '../cache.ts';
import type { Run } from '../run.ts';
import { SecretStorage } from '../storage/secret-storage.ts';
import { loadRender } from '../storage/stored-render.ts';
import { childrenOf, readableRecordOf } from './family.ts';
import { interestsOf, whyNotMoved, type Asker, type Family } from './moves.ts';

/** When an App first asked about its siblings with a given render, or in its teardown. */
const firstAsked = new WeakMap<object, number>();

/** The siblings of a run's App. The whole run sees one survey of them, which is made only if it is needed. */
export class SiblingsOfRun implements Siblings {
  private readonly parentKey: string | undefined;
  private readonly asker: Asker;
  private family: Promise<Family> | undefined;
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
    const { parentKey, run } = this;
    if (parentKey === undefined) return undefined;
    const [parent, other] = [run.services.apps.get(parentKey), run.services.apps.get(key)];
    const isChild = (app: App): boolean => childrenOf(parentKey, parent, [app]).length > 0;
    if (!isChild(run.app)) return undefined;
    // A child with `noopDelete` is gone before a sibling can take its objects, and a kept one bears no mark.
    const isFormer = async (): Promise<boolean> =>
      parent !== undefined && (await (this.formerChildren ??= formerChildrenOf(run, parent))).has(key);
    const isSibling = other !== undefined && provenOwnerOf(other) !== undefined ? isChild(other) : await isFormer();
    return isSibling ? ((other && readableRecordOf(other)?.deploys?.[0]?.releaseRevision) ?? 1) : undefined;
  }

  async whyNotMoved(sibling: string, key: string): Promise<string | undefined> {
    return whyNotMoved(await this.survey(), this.asker, sibling, key);
  }

  async interestsIn(objects: readonly KubeObject[]): Promise<(Interest | undefined)[]> {
    const { parentKey, run } = this;
    if (parentKey === undefined || objects.length === 0) return [];
    // A child that goes with its parent waits for no sibling. Until it goes, the parent may only have been renamed.
    if (run.app.metadata.deletionTimestamp && run.services.apps.get(parentKey)?.metadata.deletionTimestamp) return [];
    return objects.map(interestsOf(await this.survey(), this.asker));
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
    const { children } = await this.survey();
    return children.some(({ key, isTerminating, isDropped }) => key === asker.key && isTerminating && !isDropped);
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

  private survey(): Promise<Family> {
    const { run, target, parentKey = '' } = this;
    if (this.family !== undefined) return this.family;
    const occasion = run.app.metadata.deletionTimestamp ? run.cache : (target.newest ?? run);
    const since = firstAsked.get(occasion) ?? performance.now();
    firstAsked.set(occasion, since);
    // The survey's own requests need the slot that this run holds.
    run.leaveQueue();
    return (this.family = untilAborted(run.services.families.of(run.services, parentKey, since), run.signal));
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
