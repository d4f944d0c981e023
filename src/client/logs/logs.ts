// The logs of an App's pods, for `towline logs` and the web page.
import { setMaxListeners } from 'node:events';
import type { App } from '../../api/app.ts';
import type { Instance } from '../../api/definition.ts';
import { messageOf } from '../../api/failure.ts';
import type { LogNote } from '../../api/object-view.ts';
import { Redaction } from '../../app/redaction.ts';
import { mapLimited } from '../../host/concurrency.ts';
import { retry } from '../../host/retry.ts';
import { Slots } from '../../host/slots.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Discovery } from '../../kube/discovery.ts';
import { UnreachableError } from '../../kube/errors.ts';
import { plainLister, type Lister } from '../../kube/lists.ts';
import { withLiveLists } from '../../kube/live-lists.ts';
import { ClusterReader } from '../reader.ts';
import { ContainerLog, type LogContext, type LogSink, type LogStart } from './container-log.ts';
import type { Container } from './containers.ts';
import { Follower, type Turn } from './follower.ts';
import { noteOn, whyUnread } from './notes.ts';
import { readSelection, type LogSelector, type Selection } from './selection.ts';

const MAX_FOLLOWED = 50;
const MAX_PARALLEL_READS = 8;
const ATTEMPTS = 3;
const DISCOVERY_MAX_AGE_MS = 60_000;
/** The label of the note that says why new pods may be missed. */
const WATCH = 'Pods';

export interface LogOptions extends LogStart, LogSelector {
  follow?: boolean;
  previous?: boolean;
  /** Also read the logs that may quote a secret which cannot be masked. */
  allowUnmasked?: boolean;
}

export interface LogRequest {
  client: KubeClient;
  discovery: Discovery;
  target: App | Instance;
  options: LogOptions;
  sink: LogSink;
  /** Ends the reading without an error. */
  signal: AbortSignal;
}

/** Throws if the App has no such object. Whatever concerns one container is a note, and stops no other. */
export async function readLogs(request: LogRequest): Promise<void> {
  setMaxListeners(0, request.signal);
  await new LogSession(request).run().catch((error: unknown) => {
    if (!request.signal.aborted) throw error;
  });
}

class LogSession {
  /** It only grows, since a container can print a value that its Secret no longer has. */
  private readonly redaction = new Redaction();
  private secretsVersion: string | undefined;
  private readonly context: LogContext;
  private readonly followers = new Map<string, Follower>();
  /** What no selection so far could list. */
  private usualGaps: string[] | undefined;
  private notes = new Map<string, LogNote>();
  private readonly slots = { followed: new Slots(MAX_FOLLOWED), ended: new Slots(MAX_PARALLEL_READS) };

  constructor(private readonly request: LogRequest) {
    this.context = { ...request, redact: this.redaction.byLine };
  }

  async run(): Promise<void> {
    const { client, options, signal } = this.request;
    if (!options.follow) return this.readOnce(await this.select(plainLister(client), true));
    let isFirst = true;
    const select = (list: Lister): Promise<Selection | undefined> =>
      this.select(list, isFirst).catch((error: unknown) => {
        if (isFirst) throw error;
        this.setNotes(new Map(this.notes).set(WATCH, { text: `New ones cannot be seen: ${messageOf(error)}` }));
        return undefined;
      });
    try {
      await withLiveLists(client, async (lists) => {
        for await (const selection of lists.follow(select, signal)) {
          if (selection?.found.app?.spec.cluster !== undefined) return;
          if (selection !== undefined) this.follow(selection, isFirst);
          isFirst = false;
        }
      });
    } finally {
      for (const follower of this.followers.values()) follower.end();
    }
  }

  private async select(list: Lister, isFirst: boolean): Promise<Selection> {
    const { client, discovery, target, options } = this.request;
    const reader = new ClusterReader(client, list, await discovery.apis(DISCOVERY_MAX_AGE_MS));
    const selection = await readSelection(reader, target, options, isFirst);
    const { version, redaction } = selection.found.secrets;
    if (version !== this.secretsVersion) this.redaction.include(redaction);
    this.secretsVersion = version;
    this.setNotes(selection.notes);
    return selection;
  }

  private setNotes(notes: Map<string, LogNote>): void {
    const { sink } = this.request;
    for (const label of this.notes.keys()) if (!notes.has(label)) sink.note(label, undefined);
    for (const [label, note] of notes) if (note.text !== this.notes.get(label)?.text) sink.note(label, note);
    this.notes = notes;
  }

  private withheld({ whyWithheld }: Selection, container: Container, previous: boolean): LogNote | undefined {
    return this.request.options.allowUnmasked ? undefined : whyWithheld(container, previous);
  }

  /** Several logs are opened at once, and each is printed whole before the next. */
  private async readOnce(selection: Selection): Promise<void> {
    const { previous = false } = this.request.options;
    let last: Promise<unknown> = Promise.resolve();
    const read = async (container: Container, earlier: Promise<unknown>): Promise<void> => {
      const log = new ContainerLog(this.context, container, this.request.options);
      const { hasLog, note } = noteOn(container, previous);
      const withheld = hasLog ? this.withheld(selection, container, previous) : undefined;
      let isOpen = false;
      const onOpen = async (): Promise<void> => {
        isOpen = true;
        await earlier;
        log.say(note);
      };
      const isRetriable = (error: unknown): boolean => isOpen && error instanceof UnreachableError;
      const reading = (): Promise<unknown> => log.read({ previous, follow: false, onOpen });
      const error =
        hasLog && !withheld
          ? await retry({ maxAttempts: ATTEMPTS, isRetriable }, reading).catch((thrown: unknown) => thrown)
          : undefined;
      await earlier;
      this.request.signal.throwIfAborted();
      log.flush();
      if (error !== undefined) log.say(whyUnread(error), 'unread');
      else if (withheld !== undefined) log.say(withheld.text, withheld.problem);
      else log.say(hasLog && !log.hasLines ? 'The log has no lines to show.' : note);
    };
    await mapLimited(selection.containers, MAX_PARALLEL_READS, (container) => {
      const reading = read(container, last);
      last = reading.catch(() => undefined);
      return reading;
    });
  }

  private follow(selection: Selection, isFirst: boolean): void {
    const { options, signal } = this.request;
    const current = new Map(selection.containers.map((one) => [`${one.pod.metadata.uid}/${one.name}`, one]));
    // A pod is not gone just because a list has failed. A new follower would repeat its log.
    this.usualGaps = selection.gaps.filter((gap) => this.usualGaps?.includes(gap) ?? true);
    const missing = this.usualGaps.length === selection.gaps.length ? this.followers : [];
    for (const [key, follower] of missing) if (!current.has(key) && this.followers.delete(key)) follower.end();
    // The newest pods come first, since only so many are followed at once.
    for (const [key, container] of current.size > MAX_FOLLOWED ? [...current].reverse() : current) {
      const known = this.followers.get(key);
      if (known !== undefined) known.update(container, () => this.withheld(selection, container, false));
      else {
        const isOld = isFirst && noteOn(container, false).hasLog;
        const log = new ContainerLog(this.context, container, isOld ? options : {});
        const previous = isOld ? options.previous === true : container.restarts > 0;
        const follower = new Follower(log, container, this.withheld(selection, container, previous), this.turn, signal);
        this.followers.set(key, follower);
        void follower.run(previous);
      }
    }
  }

  private readonly turn: Turn = async (follow, read, onWait) => {
    let release = (): void => {};
    await new Promise<void>((resolve) => {
      const slots = this.slots[follow ? 'followed' : 'ended'];
      release = slots.request('', 'deploy', false, resolve);
      if (follow && slots.waiting > 0) onWait();
    });
    await read().finally(release);
  };
}
