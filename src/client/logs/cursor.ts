/** Times from stdout and stderr can be out of order in a log, by far less than this. */
const OVERLAP_MS = 1000;
const SECONDS_LENGTH = '2006-01-02T15:04:05'.length;

/**
 * How far a container's log has been read, over all its runs. A log can be opened only at a whole second, so the lines
 * of the last seconds come again, and are known by their times.
 */
export class Cursor {
  private first: string | undefined;
  private last = '';
  /** For each recent second, how many lines of each time have been admitted. */
  private readonly admitted = new Map<string, Map<string, number>>();
  private repeats = new Map<string, number>();
  private from = '';

  get hasLines(): boolean {
    return this.first !== undefined;
  }

  /** The time of the newest line. Empty if the node gives none. */
  get time(): string {
    return this.last;
  }

  /** Starts another reading. Returns the `sinceTime` to ask for, if there is one. */
  reopen(): string | undefined {
    this.repeats = new Map([...this.admitted.values()].flatMap((times) => [...times]));
    if (this.first === undefined || this.last === '') return undefined;
    const second = this.oldestSecond();
    // What `--tail` left out before the first line stays out.
    this.from = this.first > second ? this.first : second;
    return `${second}Z`;
  }

  /** Whether the next line of the reading is new. */
  admits(time: string): boolean {
    const repeats = this.repeats.get(time) ?? 0;
    if (repeats > 0) this.repeats.set(time, repeats - 1);
    if (repeats > 0 || time < this.from) return false;
    this.first ??= time;
    if (time > this.last) this.last = time;
    const times = this.timesOf(time.slice(0, SECONDS_LENGTH));
    times.set(time, (times.get(time) ?? 0) + 1);
    return true;
  }

  private timesOf(second: string): Map<string, number> {
    const known = this.admitted.get(second);
    if (known !== undefined) return known;
    const oldest = this.last && this.oldestSecond();
    for (const other of this.admitted.keys()) if (other < oldest) this.admitted.delete(other);
    const times = new Map<string, number>();
    this.admitted.set(second, times);
    return times;
  }

  private oldestSecond(): string {
    return new Date(Date.parse(this.last) - OVERLAP_MS).toISOString().slice(0, SECONDS_LENGTH);
  }
}
