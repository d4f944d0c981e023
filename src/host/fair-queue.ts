import { untilAborted } from './concurrency.ts';

/** Limits how many jobs run at once, in total and for each owner, such as a namespace. */
export class FairQueue {
  /** The function that starts each waiting job, by owner. The owners are in round-robin order. */
  private readonly waiting = new Map<string, Set<() => void>>();
  /** The owner of each running job. */
  private readonly running: string[] = [];

  constructor(
    private readonly size: number,
    private readonly sizePerOwner: number,
  ) {}

  /** Aborting `signal` removes a waiting job from the queue. */
  async run<T>(owner: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    let start = (): void => {};
    const started = new Promise<void>((resolve) => (start = resolve));
    this.waiting.set(owner, (this.waiting.get(owner) ?? new Set<() => void>()).add(start));
    this.startNext();
    try {
      await untilAborted(started, signal);
      return await work();
    } finally {
      const jobs = this.waiting.get(owner);
      const wasWaiting = jobs?.delete(start);
      if (!wasWaiting) this.running.splice(this.running.indexOf(owner), 1);
      // An owner whose job has run moves to the back.
      if (!wasWaiting || jobs?.size === 0) this.waiting.delete(owner);
      if (jobs?.size) this.waiting.set(owner, jobs);
      this.startNext();
    }
  }

  /** The owner with the fewest running jobs goes first. */
  private startNext(): void {
    for (let count = 0; count < this.sizePerOwner && this.running.length < this.size; count++) {
      for (const [owner, jobs] of this.waiting) {
        const [start] = jobs;
        if (start === undefined || this.running.filter((other) => other === owner).length !== count) continue;
        jobs.delete(start);
        this.running.push(owner);
        return start();
      }
    }
  }
}
