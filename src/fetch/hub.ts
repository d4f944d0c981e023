import type { FetchedSource } from '../api/files.ts';
import { digestOf } from '../api/json.ts';
import { type References, referencesIn } from '../api/references.ts';
import type { SourceSpec } from '../api/spec/sources.ts';
import { CacheFolder } from './cache-folder.ts';
import { gitSources } from './git/sources.ts';
import { helmChartSources } from './helm/sources.ts';
import { httpSources } from './http/sources.ts';
import { imageSources } from './image/sources.ts';
import { inlineSources } from './inline.ts';
import { DEFAULT_LIMITS, type Limits } from './limits.ts';
import { HttpClient, type ProxySettings } from './net/client.ts';
import { HostPolicy } from './net/policy.ts';
import { mountsOf } from './paths.ts';
import { invalid, locate } from './problem.ts';
import { Origins } from './shared/origins.ts';
import type { Following, OpenSource, RequestObserver, Source } from './source.ts';
import { StoredTrees } from './store/trees.ts';
import { Unpacker } from './store/unpack/unpacker.ts';
import { Tasks } from './tasks/tasks.ts';

export type { ProxySettings };

export interface SourceHubOptions {
  cacheDir: string;
  proxy?: ProxySettings | undefined;
  /** Default: all hosts but link-local ones. */
  hosts?: HostPolicy | undefined;
  /** A follower's revision has changed, or its poll has started or stopped failing. */
  onChange?: (follower: string) => void;
  onRequest?: RequestObserver;
  limits?: Partial<Limits>;
}

export interface FetchRequest {
  namespace: string;
  sources: readonly SourceSpec[];
  references: References;
  signal: AbortSignal;
}

/** A download that is no entry of `spec.fetch`, such as a chart's dependency or a remote base. */
export interface SideRequest {
  source: SourceSpec;
  /** What a Failure names, such as the file that asks for the download. */
  where: string;
  /** Needed only if `source` has a `secretRef`. Without one it is fetched with no credentials. */
  references?: References;
  signal: AbortSignal;
}

export interface Follow {
  follower: string;
  periodMs: number;
}

type Kind = Exclude<keyof SourceSpec, 'path'>;
type Kinds = { [K in Kind]: OpenSource<NonNullable<SourceSpec[K]>> };

interface Entry {
  source: Source;
  field: string;
  mount: string;
}

/** Fetches the sources of every App, and shares polls, downloads and the cache among them. */
export class SourceHub {
  private readonly followers = new Map<string, { inputs: string; entries: Entry[] }>();
  private readonly origins: Origins;
  private readonly kinds: Kinds;
  private closed = false;

  constructor(private readonly options: SourceHubOptions) {
    const limits = { ...DEFAULT_LIMITS, ...options.limits };
    const services = {
      cache: new CacheFolder(options.cacheDir),
      http: new HttpClient(options.proxy ?? {}, options.hosts ?? new HostPolicy(), limits),
      tasks: new Tasks(limits),
      trees: new StoredTrees(limits),
      unpacker: new Unpacker(),
      limits,
    };
    const origins = (this.origins = new Origins(services, options.onRequest));
    this.kinds = {
      git: gitSources(origins),
      inline: inlineSources(limits),
      http: httpSources(origins),
      image: imageSources(origins),
      helmChart: helmChartSources(origins),
    };
  }

  /** With `follow`, the sources are polled until `unfollow`, and a call that finds nothing changed does no I/O. */
  async fetch(request: FetchRequest, follow?: Follow): Promise<FetchedSource[]> {
    if (this.closed) throw new Error('The fetcher is closed.');
    request.signal.throwIfAborted();
    if (follow) return fetchAll(this.follow(request, follow), request.signal);
    const entries = this.open(request, undefined);
    return fetchAll(entries, request.signal).finally(() => closeAll(entries));
  }

  /** Asks the host anew at each call, and follows nothing. The files can be read for `limits.unusedMs`. */
  async fetchOne({ source: spec, where, references = noReferences, signal }: SideRequest): Promise<FetchedSource> {
    if (this.closed) throw new Error('The fetcher is closed.');
    signal.throwIfAborted();
    const entry = { source: this.openOne(spec, where, references, undefined), field: where, mount: '' };
    return fetchEntry(entry, signal).finally(() => entry.source.close());
  }

  /** The newest revisions of what a follower last fetched. */
  followedBy(follower: string, signal: AbortSignal): Promise<FetchedSource[]> {
    return fetchAll(this.followers.get(follower)?.entries ?? [], signal);
  }

  unfollow(follower: string): void {
    closeAll(this.followers.get(follower)?.entries ?? []);
    this.followers.delete(follower);
  }

  /** Resolves once polls that began after this call have ended. What they find goes to `onChange`. */
  async pollNow(followers: Iterable<string>): Promise<void> {
    const entries = [...followers].flatMap((follower) => this.followers.get(follower)?.entries ?? []);
    await Promise.all(entries.map(({ source }) => source.poll()));
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const follower of this.followers.keys()) this.unfollow(follower);
    const { cache, http, tasks, unpacker } = this.origins.services;
    await Promise.all([this.origins.close(), unpacker.close(), tasks.close(), http.close()]);
    await cache.remove();
  }

  private follow(request: FetchRequest, { follower, periodMs }: Follow): Entry[] {
    const { namespace, sources, references } = request;
    try {
      const versions = referencesIn(sources).map(({ kind, name }) => references(kind, name).version);
      const inputs = digestOf([namespace, sources, versions, periodMs]);
      const known = this.followers.get(follower);
      if (known?.inputs === inputs) return known.entries;
      const entries = this.open(request, { periodMs, onChange: this.notifierOf(follower) });
      this.unfollow(follower);
      this.followers.set(follower, { inputs, entries });
      return entries;
    } catch (error) {
      // The old spec or credentials are gone, so nothing may go on polling with them.
      this.unfollow(follower);
      throw error;
    }
  }

  /** A method of its own, so that the long-lived closure does not hold on to a request and its Secrets. */
  private notifierOf(follower: string): () => void {
    return () => this.options.onChange?.(follower);
  }

  private open({ sources, references }: FetchRequest, following: Following | undefined): Entry[] {
    const mounts = mountsOf(sources);
    const entries: Entry[] = [];
    try {
      for (const [index, spec] of sources.entries()) {
        const field = [`spec.fetch[${index}]`, this.kindOf(spec)].filter(Boolean).join('.');
        entries.push({ source: this.openOne(spec, field, references, following), field, mount: mounts[index] ?? '' });
      }
    } catch (error) {
      closeAll(entries);
      throw error;
    }
    return entries;
  }

  private openOne(spec: SourceSpec, field: string, references: References, following: Following | undefined): Source {
    const kind = this.kindOf(spec);
    try {
      const hint = `Set one of ${Object.keys(this.kinds).join(', ')}.`;
      if (!kind) throw invalid('InvalidSource', 'no kind of source is set', hint);
      return (this.kinds[kind] as OpenSource<unknown>)(spec[kind], references, following);
    } catch (error) {
      throw locate(error, field);
    }
  }

  private kindOf(spec: SourceSpec): Kind | undefined {
    return (Object.keys(this.kinds) as Kind[]).find((name) => spec[name] !== undefined);
  }
}

/** All at once, but of several failures always the first in the spec, so that the status does not flap. */
async function fetchAll(entries: readonly Entry[], signal: AbortSignal): Promise<FetchedSource[]> {
  const pending = entries.map((entry) => fetchEntry(entry, signal));
  void Promise.allSettled(pending);
  const fetched: FetchedSource[] = [];
  for (const next of pending) fetched.push(await next);
  return fetched;
}

async function fetchEntry({ source, field, mount }: Entry, signal: AbortSignal): Promise<FetchedSource> {
  try {
    return { ...(await source.fetch(signal)), mount };
  } catch (error) {
    signal.throwIfAborted();
    throw locate(error, field);
  }
}

function noReferences(kind: string, name: string): never {
  throw invalid('InvalidSource', `${kind} ${name} cannot be read from here`, 'Add this source to spec.fetch.');
}

function closeAll(entries: readonly Entry[]): void {
  for (const { source } of entries) source.close();
}
