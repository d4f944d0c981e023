import { setTimeout as delay } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { appKey, type App } from '../../api/app.ts';
import { repositoryOf } from '../../api/repository-url.ts';
import { Sequence } from '../../host/concurrency.ts';
import type { AppCache } from '../cache.ts';
import type { Services } from '../services/services.ts';
import { childrenOf, familyOf } from './family.ts';
import type { Family } from './moves.ts';
import { Peeker, type Peeked } from './peek.ts';

/** A survey waits this long for renders. Slower ones go on, and serve a later survey. */
const TIMEOUT_MS = 10_000;
/** A survey is reused for this many times as long as it took, which bounds the share of time that surveys take. */
const REUSE_FACTOR = 10;
const MEMORY = { max: 1000, ttl: 60_000, ttlAutopurge: true };

interface Surveys {
  sequence: Sequence;
  /** The survey that has not begun yet. */
  queued?: Promise<Family>;
  last?: { family: Family; began: number; reusableUntil: number };
}

/** Finds what a parent and all its children render. The children that ask at one time share one survey. */
export class FamilySurveys {
  private readonly byParent = new LRUCache<string, Surveys>(MEMORY);
  private readonly peeker: Peeker;
  private readonly unfinished = new Set<string>();
  private readonly stopped = new AbortController();

  constructor(cacheOf: (key: string) => AppCache | undefined) {
    this.peeker = new Peeker(cacheOf);
  }

  /** A survey that began after `since`, a time of `performance.now`. */
  async of(services: Services, parentKey: string, since: number): Promise<Family> {
    const surveys = this.byParent.get(parentKey) ?? { sequence: new Sequence() };
    this.byParent.set(parentKey, surveys);
    const { last } = surveys;
    if (last !== undefined && last.began > since && performance.now() < last.reusableUntil) return last.family;
    return (surveys.queued ??= surveys.sequence.run(async () => {
      surveys.queued = undefined;
      const began = performance.now();
      const family = await this.survey(services, parentKey);
      surveys.last = { family, began, reusableUntil: began + REUSE_FACTOR * (performance.now() - began) };
      return family;
    }));
  }

  stop(): void {
    this.stopped.abort();
  }

  private async survey(services: Services, parentKey: string): Promise<Family> {
    const parent = services.apps.get(parentKey);
    const children = childrenOf(parentKey, parent, services.apps.all());
    const existing = new Set([...services.apps.all()].map(({ metadata }) => appKey(metadata)));
    const asked = new Set([parent ?? [], children.filter(({ metadata }) => !metadata.deletionTimestamp)].flat());
    // Each App must have seen the commit that the asker has, and polls of one repository need not be in step.
    const polled = services.sources.pollNow(sharingSources([...new Set([...asked, ...children])]));
    const peeked = new Map<App, Peeked>();
    const peek = async (app: App): Promise<void> => {
      const key = appKey(app.metadata);
      if (this.unfinished.has(key)) return;
      this.unfinished.add(key);
      await polled;
      peeked.set(app, await this.peeker.peek(services, app, true, this.stopped.signal));
      this.unfinished.delete(key);
    };
    await Promise.race([Promise.all([...asked].map(peek)), delay(TIMEOUT_MS, undefined, { ref: false })]);
    return familyOf(parent, children, peeked, existing);
  }
}

/** The keys of those Apps that have a source in common with another of them. */
function sharingSources(apps: readonly App[]): string[] {
  const keysBySource = new Map<string, string[]>();
  for (const { metadata, spec } of apps) {
    for (const url of spec.fetch.flatMap(({ git, image, http }) => (git ?? image ?? http)?.url ?? [])) {
      const keys = keysBySource.get(repositoryOf(url)) ?? [];
      keysBySource.set(repositoryOf(url), keys);
      keys.push(appKey(metadata));
    }
  }
  return [...keysBySource.values()].filter((keys) => keys.length > 1).flat();
}
