import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { GROUP } from '../../api/app.ts';
import { messageOf } from '../../api/failure.ts';
import type { HealthRule } from '../../api/health-rule.ts';
import type { KubeObject } from '../../api/object.ts';
import { isWorthLogging, retry } from '../../host/retry.ts';
import { isAllowed } from '../../kube/access-review.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode, ignoreCodes } from '../../kube/errors.ts';
import { Informer } from '../../kube/informer.ts';
import { HEALTH_RULES } from '../../kube/resources.ts';
import { FAILURES_BEFORE_UNREADY } from './app-store.ts';
import type { EventRecorder } from './events.ts';

const RETRY_MS = 1000;
const FORBIDDEN_HINT = 'Let the agent list and watch healthrules.towline.dev, and restart it.';

type LiveRule = HealthRule & KubeObject;

interface HealthRuleStoreOptions {
  client: KubeClient;
  /** The agent has rights in some namespaces only. */
  confined: boolean;
  watchTimeoutMs: number;
  events: EventRecorder;
  log: Logger;
  /** Whether this agent is the one to report a rule that does not parse. */
  serves(rule: LiveRule): boolean;
  /** Gets the rules that came and those that went. A rule whose spec changed is among both. */
  onChange(rules: readonly HealthRule[]): void;
}

/** The HealthRules of the agent's own cluster. They judge the objects of its Apps in any cluster. */
export class HealthRuleStore {
  /** A rule stays the same object for as long as its spec does, since its programs are cached by identity. */
  rules: readonly LiveRule[] = [];
  /** Resolves once the rules have been listed, or the CRD is known to be missing, or listing them is forbidden. */
  readonly started: Promise<void>;

  private readonly stopped = new AbortController();
  private readonly reported = new WeakSet<HealthRule>();
  private informer: Informer<LiveRule> | undefined;
  private hasStarted = false;
  private failures = 0;
  private start = (): void => undefined;

  constructor(private readonly options: HealthRuleStoreOptions) {
    this.started = new Promise<void>((resolve) => (this.start = resolve)).then(() => void (this.hasStarted = true));
    // The retries reject only when they are stopped.
    if (options.confined) this.watchIfAllowed().catch(() => undefined);
    else this.watch();
  }

  /** Whether the first list keeps failing, so that no App can run. */
  get isBlocking(): boolean {
    return !this.hasStarted && this.failures >= FAILURES_BEFORE_UNREADY;
  }

  /** Tells a rule's author that it is broken, once for each spec. `cause` must quote no object. */
  reportBroken(rule: HealthRule, cause: string): void {
    const live = this.rules.find((one) => one.metadata.name === rule.metadata.name);
    if (live === undefined || !isDeepStrictEqual(live.spec, rule.spec) || this.reported.has(live)) return;
    this.reported.add(live);
    this.options.log.warn({ rule: live.metadata.name, cause }, 'a HealthRule is broken');
    this.options.events.record(live, { type: 'Warning', reason: 'InvalidHealthRule', message: cause }, 'background');
  }

  stop(): void {
    this.stopped.abort();
    this.informer?.stop();
  }

  /** A confined agent asks first, so that it makes no request outside its namespaces that it was not granted. */
  private async watchIfAllowed(): Promise<void> {
    const { client, log } = this.options;
    const { signal } = this.stopped;
    const delayMs = (attempt: number, error: unknown): number => {
      this.warnOfWait(error, attempt);
      return RETRY_MS;
    };
    const policy = { maxAttempts: Infinity, isRetriable: () => !signal.aborted, delayMs, signal };
    const right = { verb: 'list', group: GROUP, resource: HEALTH_RULES.plural };
    if (await retry(policy, () => ignoreCodes([403], isAllowed(client.with({ signal }), right)))) return this.watch();
    log.info({ hint: FORBIDDEN_HINT }, 'HealthRules are not watched');
    this.start();
  }

  private watch(): void {
    if (this.stopped.signal.aborted) return;
    const refresh = (): void => this.replace([...informer.values()]);
    const informer: Informer<LiveRule> = new Informer(this.options.client, HEALTH_RULES, {
      timeoutMs: this.options.watchTimeoutMs,
      onChange: () => informer.hasSynced && refresh(),
      onSynced: refresh,
      onError: (error, failures) => this.failed(error, failures),
    });
    this.informer = informer;
  }

  private replace(listed: readonly LiveRule[]): void {
    const before = new Map(this.rules.map((rule) => [rule.metadata.uid, rule]));
    this.rules = listed.map((rule) => {
      const known = before.get(rule.metadata.uid);
      return known !== undefined && isDeepStrictEqual(known.spec, rule.spec) ? known : rule;
    });
    const kept = new Set(this.rules);
    const added = this.rules.filter((rule) => before.get(rule.metadata.uid) !== rule);
    const changed = [...added, ...[...before.values()].filter((rule) => !kept.has(rule))];
    this.start();
    if (changed.length > 0) this.options.onChange(changed);
    for (const rule of added) if (this.options.serves(rule)) void this.compile(rule);
  }

  private async compile(rule: LiveRule): Promise<void> {
    try {
      (await import('../../apply/health/cel.ts')).programsOf(rule.spec);
    } catch (error) {
      this.reportBroken(rule, messageOf(error));
    }
  }

  /** The informer goes on trying, and so notices a CRD or a right that comes later. */
  private failed(error: unknown, failures: number): void {
    if (hasCode(error, 404)) this.replace([]);
    if (hasCode(error, 403)) this.start();
    if (hasCode(error, 403, 404)) {
      const hint = hasCode(error, 404) ? 'Run: towline install' : FORBIDDEN_HINT;
      if (failures === 1) this.options.log.info({ cause: messageOf(error), hint }, 'HealthRules are not watched');
    } else if (!this.hasStarted) this.warnOfWait(error, failures);
  }

  private warnOfWait(error: unknown, failures: number): void {
    this.failures = failures;
    if (!isWorthLogging(failures)) return;
    this.options.log.warn({ cause: messageOf(error) }, 'all Apps wait, since HealthRules cannot be listed');
  }
}
