import { addAbortListener, setMaxListeners } from 'node:events';
import type { FetchedSource } from '../api/files.ts';
import type { Generated } from '../api/generated.ts';
import { digestOf } from '../api/json.ts';
import type { Pin } from '../api/promotion.ts';
import { type References, referencesIn } from '../api/references.ts';
import type { GeneratorEntry } from '../api/spec/origins.ts';
import type { SourceSpec } from '../api/spec/sources.ts';
import { mapLimited } from '../host/concurrency.ts';
import { MemoryBudget } from '../host/memory/budget.ts';
import { CacheFolder } from './cache-folder.ts';
import type { GeneratorInputs } from './generators/generator.ts';
import { GeneratorOfApp } from './generators/generators.ts';
import { DEFAULT_LIMITS, type Limits } from './limits.ts';
import { HttpClient, type ProxySettings } from './net/client.ts';
import { HostPolicy } from './net/policy.ts';
import { mountsOf } from './paths.ts';
import { RemotePool } from './shared/pool.ts';
import type { FetchedRevision, RegistryLogins, RequestObserver, SourceContext, Subscription } from './source.ts';
import { fieldOf, SourceOfApp } from './sources.ts';
import { StoredTrees } from './store/trees.ts';
import { closeAll, openAll, Subscriptions, type Polled } from './subscriptions.ts';
import { Unpacker, Tasks } from './tasks/tasks.ts';

export interface FetcherOptions {
  cacheDir: string;
  proxy?: ProxySettings | undefined;
  /** Default: all hosts but link-local ones. */
  hosts?: HostPolicy | undefined;
  /** Called when a subscriber's revision has changed, or its poll has started or stopped failing. */
  onChange?: (subscriber: string) => void;
  onRequest?: RequestObserver;
  limits?: Partial<Limits>;
  memory?: MemoryBudget;
}

interface AppRequest {
  references: References;
  cloud?: RegistryLogins;
  /** See `SourceContext.pin`. */
  pins?: readonly Pin[] | undefined;
  signal: AbortSignal;
}

interface FetchRequest extends AppRequest {
  namespace: string;
  sources: readonly SourceSpec[];
}

interface GenerateRequest extends AppRequest, GeneratorInputs {
  generators: readonly GeneratorEntry[];
}

/** A download that is not in `spec.fetch`, such as a chart's dependency or a remote base. */
interface FetchOneRequest extends AppRequest {
  source: SourceSpec;
  /** The location for a Failure, such as the file that asks for the download. */
  where: string;
  /** The files can be read until this aborts. Default: until the fetcher closes. */
  until?: AbortSignal;
}

type SubscribeOptions = Pick<Subscription, 'periodMs'> & { subscriber: string };

/** Fetches the sources of every App and answers its generators. It shares polls, downloads and the cache among them. */
export class Fetcher {
  private readonly sources = new Subscriptions<SourceOfApp>();
  private readonly generators = new Subscriptions<GeneratorOfApp>();
  private readonly remotes: RemotePool;
  private readonly closed = new AbortController();

  constructor(private readonly options: FetcherOptions) {
    const limits = { ...DEFAULT_LIMITS, ...options.limits };
    const services = {
      cache: new CacheFolder(options.cacheDir),
      http: new HttpClient(options.proxy ?? {}, options.hosts ?? new HostPolicy(), limits),
      tasks: new Tasks(limits, options.memory ?? new MemoryBudget()),
      trees: new StoredTrees(limits),
      unpacker: new Unpacker(),
      limits,
    };
    this.remotes = new RemotePool(services, options.onRequest);
  }

  /** With `subscribe`, the sources are polled until `unsubscribe`, and a call that finds nothing changed does no I/O. */
  async fetch(request: FetchRequest, subscribe?: SubscribeOptions): Promise<FetchedRevision[]> {
    const { namespace, sources, signal } = request;
    const pins = sources.map((spec, index) => pinAt(fieldOf(spec, index), request));
    const open = (context: SourceContext): SourceOfApp[] => {
      const mounts = mountsOf(sources);
      return openAll(sources, (spec, index) => {
        const field = fieldOf(spec, index);
        return new SourceOfApp(spec, field, mounts[index] ?? '', { ...context, pin: pins[index] });
      });
    };
    const specs = [namespace, sources, pins];
    return this.use(this.sources, specs, request, subscribe, open, (source) => source.fetch(signal)).catch(
      (error: unknown) => {
        // No call of `generate` follows, which would replace the generators whose entry or Secret has changed.
        if (subscribe && !signal.aborted) this.generators.unsubscribe(subscribe.subscriber);
        throw error;
      },
    );
  }

  /** The same for the generators in `valuesFrom`. */
  async generate(request: GenerateRequest, subscribe?: SubscribeOptions): Promise<Generated[]> {
    const { generators } = request;
    const pins = generators.map(({ field }) => pinAt(field, request));
    const open = (context: SourceContext): GeneratorOfApp[] =>
      openAll(generators, (entry, index) => new GeneratorOfApp(entry, { ...context, pin: pins[index] }));
    const specs = [generators, pins];
    return this.use(this.generators, specs, request, subscribe, open, (generator) => generator.generate(request));
  }

  /** Queries the host at each call, and starts no polling. */
  async fetchOne(request: FetchOneRequest): Promise<FetchedRevision> {
    const { source: spec, where, until = this.closed.signal } = request;
    const source = new SourceOfApp(spec, where, '', { ...this.contextOf(request), pin: pinAt(where, request) });
    setMaxListeners(0, until);
    return source.fetch(request.signal).finally(() => addAbortListener(until, () => source.close()));
  }

  /** The newest revisions of the sources that a subscriber last fetched. */
  fetchSubscribed(subscriber: string, signal: AbortSignal): Promise<FetchedSource[]> {
    return inOrder(this.sources.of(subscriber).map((source) => source.fetch(signal)));
  }

  unsubscribe(subscriber: string): void {
    this.sources.unsubscribe(subscriber);
    this.generators.unsubscribe(subscriber);
  }

  /** Polls the sources and generators now, and resolves when the polls have ended. Changes go to `onChange`. */
  async pollNow(subscribers: Iterable<string>): Promise<void> {
    const entries = [...subscribers].flatMap((key) => [...this.sources.of(key), ...this.generators.of(key)]);
    await Promise.all(entries.map((entry) => entry.poll()));
  }

  async close(): Promise<void> {
    this.closed.abort();
    this.sources.close();
    this.generators.close();
    const { cache, http, tasks, unpacker } = this.remotes.services;
    await Promise.all([this.remotes.close(), unpacker.close(), tasks.close(), http.close()]);
    await cache.remove();
  }

  /** Reads each entry that `specs` gives. A subscriber's entries stay open while `specs` and its logins are the same. */
  private async use<T extends Polled, R>(
    subscriptions: Subscriptions<T>,
    specs: unknown,
    request: AppRequest,
    subscribe: SubscribeOptions | undefined,
    open: (context: SourceContext) => T[],
    read: (entry: T) => Promise<R>,
  ): Promise<R[]> {
    const context = this.contextOf(request);
    if (subscribe === undefined) {
      const entries = open(context);
      return inOrder(entries.map(read)).finally(() => closeAll(entries));
    }
    const { subscriber, periodMs } = subscribe;
    const inputsOf = (): string => {
      const versions = referencesIn(specs).map(({ kind, name }) => request.references(kind, name).version);
      return digestOf([specs, versions, request.cloud?.id, periodMs]);
    };
    const subscription = { periodMs, onChange: this.notifierOf(subscriber) };
    return inOrder(subscriptions.subscribe(subscriber, inputsOf, () => open({ ...context, subscription })).map(read));
  }

  private contextOf({ references, cloud, signal }: AppRequest): SourceContext {
    if (this.closed.signal.aborted) throw new Error('The fetcher is closed.');
    signal.throwIfAborted();
    return { remotes: this.remotes, references, cloud };
  }

  /** A separate method, so that the long-lived closure does not keep a request and its Secrets in memory. */
  private notifierOf(subscriber: string): () => void {
    return () => this.options.onChange?.(subscriber);
  }
}

function pinAt(field: string, { pins }: AppRequest): Pin | undefined {
  const pin = pins?.find((other) => other.field === field);
  return pin && { field, revision: pin.revision, refs: pin.refs };
}

/** The reads go on in parallel, but the first failure in the spec's order is reported, so that the status does not flap. */
function inOrder<T>(pending: readonly Promise<T>[]): Promise<T[]> {
  void Promise.allSettled(pending);
  return mapLimited(pending, 1, (next) => next);
}
