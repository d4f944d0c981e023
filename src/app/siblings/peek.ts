import { LRUCache } from 'lru-cache';
import { appKey, type App } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import type { FetchedSource } from '../../api/files.ts';
import { AppCache, type NewestRender } from '../cache.ts';
import { connect, type Access } from '../observe/access.ts';
import { inputsDigestOf } from '../observe/inputs.ts';
import { observeNewest } from '../observe/newest.ts';
import type { NextRelease } from '../observe/next-release.ts';
import type { RenderedRelease } from '../observe/render-release.ts';
import { fetchNewest, renderRequestOf } from '../observe/sources.ts';
import { loadCurrent } from '../observe/stored-release.ts';
import { observePromotion } from '../promotion/observe.ts';
import { Run } from '../run.ts';
import type { LoadedReferences } from '../services/referenced.ts';
import type { Services } from '../services/services.ts';

/** The renders of Apps that are paused or in another shard are remembered, so that a delete that waits repeats none. */
const MEMORY = { max: 1000, ttl: 5 * 60_000, updateAgeOnGet: true, ttlAutopurge: true };

export interface Peeked {
  /** The cluster that the App deploys to, unless its account or kubeconfig is missing. */
  target?: string;
  /** The Secrets and ConfigMaps that it was rendered with. */
  loaded?: LoadedReferences;
  /** Of the newest revision, or the pinned one. Undefined if that cannot be fetched or rendered. */
  newest?: NextRelease;
  /** For an App that a promotion pins: the same at the head of its sources, which it may be promoted to later. */
  unpinned?: Pick<Peeked, 'newest'>;
  /** The release that the App deploys, if that was asked for. */
  current?: RenderedRelease;
}

/** A run that only reads, and reports nothing. */
class Peek extends Run {
  override event(): void {}
}

/** Finds what any App renders now, with that App's own account and Secrets. It writes nothing. */
export class Peeker {
  private readonly remembered = new LRUCache<string, NewestRender>(MEMORY);

  constructor(private readonly cacheOf: (key: string) => AppCache | undefined) {}

  async peek(services: Services, app: App, withCurrent: boolean, signal: AbortSignal): Promise<Peeked> {
    const key = appKey(app.metadata);
    const cache = new AppCache(services, app, `${key} peeked`);
    const ended = new AbortController();
    const run = new Peek(cache, app, AbortSignal.any([signal, ended.signal]), 0, ended);
    const peeked: Peeked = {};
    try {
      const access = await connect(run);
      peeked.target = access.target.cluster.name;
      peeked.loaded = access.loaded;
      const served = this.cacheOf(key)?.target;
      if (withCurrent && served?.current === undefined) await loadCurrent(run, access);
      peeked.current = (served?.current ?? access.target.current)?.release;
      run.leaveQueue();
      const promotion = (run.promotion = await observePromotion(run, access));
      // The App's own sources may still be pinned to the verdict before this one.
      const subscribed = promotion ? [] : await services.sources.fetchSubscribed(key, run.signal).catch(() => []);
      const render =
        (await ifCurrent(run, access, subscribed, served?.newest)) ??
        (await this.render(run, access, 'newest', served?.newest));
      peeked.newest = releaseOf(render);
      if (promotion === undefined || promotion.pins.length === 0) return peeked;
      peeked.unpinned = {};
      run.promotion = { ...promotion, pins: promotion.pins.filter(({ field }) => !field.startsWith('spec.fetch[')) };
      peeked.unpinned.newest = releaseOf(await this.render(run, access, 'unpinned', render));
    } catch (error) {
      // The App's own status says what is wrong with it. This logs an error that is the agent's fault.
      run.failureOf(error, 'render');
    } finally {
      ended.abort();
      cache.close();
    }
    return peeked;
  }

  /** `likely` is a render that may be of the same inputs. */
  private async render(
    run: Run,
    access: Access,
    slot: keyof Peeked,
    likely: NewestRender | undefined,
  ): Promise<NewestRender | undefined> {
    const key = `${run.app.metadata.uid} ${slot}`;
    const sources = await fetchNewest(run, access, slot);
    const known =
      (await ifCurrent(run, access, sources, likely)) ??
      (await ifCurrent(run, access, sources, this.remembered.get(key)));
    if (known !== undefined) return known;
    await loadCurrent(run, access);
    access.target.newest = undefined;
    await observeNewest(run, access, sources);
    this.remembered.set(key, access.target.newest);
    return access.target.newest;
  }
}

function releaseOf(render: NewestRender | undefined): NextRelease | undefined {
  return render?.result instanceof Failure ? undefined : render?.result;
}

/** Returns an earlier render, if it was made from the App's present files, values and spec. */
async function ifCurrent(
  run: Run,
  access: Access,
  sources: FetchedSource[],
  render: NewestRender | undefined,
): Promise<NewestRender | undefined> {
  if (render === undefined || sources.length !== access.spec.fetch.length) return undefined;
  const digest = await inputsDigestOf(await renderRequestOf(run, access, sources), access.spec);
  return run.key.keyed(digest) === render.inputs.digest && (await render.inputs.hasSameFiles(sources))
    ? render
    : undefined;
}
