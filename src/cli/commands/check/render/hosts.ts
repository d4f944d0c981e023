// Whoever opens a pull request chooses the URLs in it. So no request carries a login, of the user or from the checkout.
import { Failure } from '../../../../api/failure.ts';
import type { FetchedSource } from '../../../../api/files.ts';
import type { Generated } from '../../../../api/generated.ts';
import { digestOf, isMap } from '../../../../api/json.ts';
import type { References } from '../../../../api/references.ts';
import { parseRepositoryUrl } from '../../../../api/repository-url.ts';
import type { GeneratorEntry } from '../../../../api/spec/origins.ts';
import type { SourceSpec } from '../../../../api/spec/sources.ts';
import { redactor, type Redact } from '../../../../apply/redact.ts';
import { withoutCredentials } from '../../../../apply/redact/credentials.ts';
import type { Fetcher } from '../../../../fetch/fetcher.ts';
import { hasReason, locate } from '../../../../fetch/problem.ts';
import type { MemoryBudget } from '../../../../host/memory/budget.ts';
import { openFetcher } from '../../../local/renderer.ts';
import { notKnown } from './unknown.ts';

const LOGIN_FIELDS = ['secretRef', 'provider'];
const HOST_IS_DOWN = ['HostNotFound', 'ConnectionFailed', 'ProxyRefused', 'CertificateRejected', 'Timeout'];
const UNREACHABLE = [...HOST_IS_DOWN, 'RateLimited', 'RemoteError'];
const REFUSED = ['AuthenticationFailed', 'AccessDenied'];
/** What a host may answer to a stranger about something private. */
const HIDDEN = ['SourceNotFound', 'NotGitServer', 'NotHelmRepository', 'NotRegistry', 'RedirectRefused'];
const HERE = '\0';

const NO_REFERENCES: References = (kind, name) => {
  throw notKnown('NeedsLogin', `the check sends no login, such as the ${kind} ${name}`);
};

/** Asks each host each question once, so that both sides get the same answer. */
export class Hosts {
  private opened: ReturnType<typeof openFetcher> | undefined;
  private readonly answers = new Map<string, Promise<unknown>>();
  private readonly down = new Map<string, Failure>();
  private masking: { count: number; redact: Redact } = { count: 0, redact: withoutCredentials };

  constructor(
    private readonly memory: MemoryBudget,
    private readonly secretTexts: ReadonlySet<string>,
    private readonly signal: AbortSignal,
  ) {}

  async download(source: SourceSpec, where: string, references: References): Promise<FetchedSource> {
    const { signal } = this;
    if (source.inline) return (await this.fetcher()).fetchOne({ source, where, references, signal });
    const { git, http, image, helmChart } = source;
    const url = (git ?? http ?? image ?? helmChart?.repository)?.url ?? '';
    if (git && parseRepositoryUrl(url).scheme === 'ssh') throw notKnown('NeedsLogin', `${url} needs an SSH key`, where);
    return this.ask(url, { git, http, image, helmChart }, where, (fetcher, anonymous) =>
      fetcher.fetchOne({ source: anonymous, where: HERE, references: NO_REFERENCES, signal }),
    );
  }

  async generate(entry: GeneratorEntry, repository: FetchedSource | undefined): Promise<Generated[]> {
    const request = { repository, clusterSecrets: [], references: NO_REFERENCES, signal: this.signal };
    if (entry.kind !== 'imageTag') return (await this.fetcher()).generate({ ...request, generators: [entry] });
    const answers = await this.ask(entry.spec.url, entry.spec, entry.field, (fetcher, spec) =>
      fetcher.generate({ ...request, generators: [{ ...entry, spec, field: HERE }] }),
    );
    return answers.map((answer) => ({ ...answer, field: entry.field }));
  }

  async close(): Promise<void> {
    await (await this.opened)?.close();
  }

  private async fetcher(): Promise<Fetcher> {
    return (await (this.opened ??= openFetcher(this.memory))).fetcher;
  }

  private async ask<S, T>(
    url: string,
    spec: S,
    where: string,
    work: (fetcher: Fetcher, spec: S) => Promise<T>,
  ): Promise<T> {
    const anonymous = without(spec, [...LOGIN_FIELDS, 'verification']);
    const hasLogin = digestOf(without(spec, LOGIN_FIELDS)) !== digestOf(spec);
    const { hostname, port } = parseRepositoryUrl(url);
    const [key, host] = [digestOf(anonymous), `${hostname}:${port}`];
    if (!this.answers.has(key)) {
      if (this.holdsSecret(anonymous))
        throw notKnown('NeedsLogin', 'the address holds the value of a Secret, which is not sent', where);
      const down = this.down.get(host);
      this.answers.set(key, down ? Promise.reject(down) : this.fetcher().then((fetcher) => work(fetcher, anonymous)));
    }
    try {
      return (await this.answers.get(key)) as T;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      // Each further source on a silent host would wait as long.
      if (hasReason(error, 'Timeout') && error.details.cause.includes('said nothing')) this.down.set(host, error);
      const { reason, cause } = error.details;
      if (UNREACHABLE.includes(reason)) throw notKnown('Unreachable', cause, where);
      if (REFUSED.includes(reason) || (hasLogin && HIDDEN.includes(reason))) {
        throw notKnown('NeedsLogin', `${cause}. The check sends no login`, where);
      }
      throw locate(
        new Failure({ ...error.details, where: error.details.where?.replace(/^\0(: )?/, '') || undefined }),
        where,
      );
    }
  }

  /** A template could put a Secret of the checkout into the URL of a child App. */
  private holdsSecret(value: unknown): boolean {
    const { size: count } = this.secretTexts;
    if (this.masking.count !== count) this.masking = { count, redact: redactor(this.secretTexts) };
    if (typeof value === 'string') return this.masking.redact(value) !== withoutCredentials(value);
    return value instanceof Object && Object.values(value).some((inner) => this.holdsSecret(inner));
  }
}

function without<T>(value: T, fields: readonly string[]): T {
  if (!isMap(value)) return value;
  const kept = Object.entries(value).filter(([name]) => !fields.includes(name));
  return Object.fromEntries(kept.map(([name, inner]) => [name, without(inner, fields)])) as T;
}
