import type { LogLine, LogNote } from '../../api/object-view.ts';
import { isContainerOutput } from '../../apply/health/log-tail.ts';
import type { Redact } from '../../apply/redact.ts';
import type { KubeClient } from '../../kube/client.ts';
import { pathOf, PODS } from '../../kube/resources.ts';
import type { Container } from './containers.ts';
import { Cursor } from './cursor.ts';
import { countWrapped, LineSplitter, maskedLines, type RawLine } from './lines.ts';

/** A connection can die unnoticed, so a followed log that is silent for this long is opened again. */
const SILENCE_MS = { followed: 60_000, ended: 20_000 };
const WRAPPED_WAIT_MS = 250;

/** Where logs go. */
export interface LogSink {
  /** `lines` is empty when a log has been opened. */
  lines(label: string, lines: LogLine[]): void;
  /** Replaces the last note with this label. Undefined means that it no longer holds. */
  note(label: string, note: LogNote | undefined): void;
  /** Resolves when the sink has room for more lines. */
  ready(): Promise<unknown> | undefined;
}

export interface LogContext {
  client: KubeClient;
  sink: LogSink;
  redact: Redact;
  signal: AbortSignal;
}

/** Where the first reading of a log starts. */
export interface LogStart {
  tail?: number;
  /** In milliseconds. */
  since?: number;
}

interface Reading {
  previous: boolean;
  follow: boolean;
  /** The answer has begun. Its lines are read once the result has resolved. */
  onOpen?: () => Promise<unknown> | undefined;
}

/** The log of one container. Each reading goes on where the last one ended. */
export class ContainerLog {
  private readonly cursor = new Cursor();
  private readonly createdAt = Date.now();
  /** The log had no line to give when it was first read, so all that it has later is new. */
  private wasEmpty = false;
  private isOpened = false;
  private waiting: RawLine[] = [];
  private timer: NodeJS.Timeout | undefined;
  private said: string | undefined;

  constructor(
    private readonly context: LogContext,
    private readonly container: Pick<Container, 'pod' | 'name' | 'label'>,
    private readonly start: LogStart,
  ) {}

  get hasLines(): boolean {
    return this.cursor.hasLines;
  }

  /** Throws an ApiError or an UnreachableError. Resolves with the kubelet's error, if one came in the log's place. */
  async read({ previous, follow, onOpen }: Reading): Promise<string | undefined> {
    const { client, signal, sink } = this.context;
    const flags = { container: this.container.name, timestamps: 'true', previous: `${previous}`, follow: `${follow}` };
    const query = { ...flags, ...this.position() };
    const request = { method: 'GET', path: `${pathOf(PODS, this.container.pod.metadata)}/log`, query, signal } as const;
    const splitter = new LineSplitter();
    let opened: Promise<unknown> | undefined;
    let error: string | undefined;
    const add = (lines: readonly RawLine[]): void => {
      const isError = ({ time, text }: RawLine): boolean =>
        time === '' && text.trim() !== '' && (this.cursor.time !== '' || !isContainerOutput(text));
      error = lines.find(isError)?.text ?? error;
      this.add(lines.filter((line) => !isError(line) && this.cursor.admits(line.time)));
    };
    const open = (): void => {
      sink.lines(this.container.label, []);
      opened = onOpen?.();
    };
    for await (const chunk of client.transport.chunks(request, SILENCE_MS[follow ? 'followed' : 'ended'], open)) {
      await opened;
      add(splitter.push(chunk));
      await sink.ready();
    }
    // The API server also ends an answer properly when it has lost the kubelet, which may be in the middle of a line.
    if (!follow) add(splitter.end());
    this.wasEmpty ||= !this.hasLines && error === undefined;
    return error;
  }

  /** Says nothing twice in a row. */
  say(text: string | undefined, problem?: LogNote['problem']): void {
    if (text === this.said) return;
    this.flush();
    this.said = text;
    const { sink, redact } = this.context;
    sink.note(this.container.label, text === undefined ? undefined : { text: redact(text), problem });
  }

  /** Adds a line of Towline's own to the log. */
  remark(text: string): void {
    this.flush();
    this.context.sink.lines(this.container.label, [{ time: this.cursor.time, text, isRemark: true }]);
  }

  flush(keep = 0): void {
    clearTimeout(this.timer);
    const lines = this.waiting.splice(0, this.waiting.length - keep);
    if (lines.length > 0) this.context.sink.lines(this.container.label, maskedLines(lines, this.context.redact));
    if (keep > 0) this.timer = setTimeout(() => this.flush(), WRAPPED_WAIT_MS);
  }

  private add(lines: readonly RawLine[]): void {
    if (lines.length === 0) return;
    this.waiting = this.waiting.concat(lines);
    this.flush(countWrapped(this.waiting));
  }

  private position(): Record<string, string | undefined> {
    const sinceTime = this.cursor.reopen();
    if (sinceTime !== undefined) return { sinceTime };
    const { tail, since } = this.start;
    const isFresh = tail === 0 && this.isOpened;
    this.isOpened = true;
    // The node counts these seconds back by its own clock.
    const age = isFresh ? 0 : since;
    const seconds = age === undefined ? undefined : Math.max(1, Math.round((age + Date.now() - this.createdAt) / 1000));
    return { sinceSeconds: seconds?.toString(), tailLines: isFresh || this.wasEmpty ? undefined : tail?.toString() };
  }
}
