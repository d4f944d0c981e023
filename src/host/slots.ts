/** In the order in which they are served. */
const PRIORITIES = ['urgent', 'deploy', 'background'] as const;
export type Priority = (typeof PRIORITIES)[number];

/** After this long a slot goes to the next in line, so that a slow webhook or a huge App holds nobody up. */
const SLICE_MS = 2000;

type Grant = () => void;

/** Shares one API server among Apps: by priority first, and then in turn among namespaces. */
export class Slots {
  private readonly lines: Record<Priority, Map<string, Set<Grant>>> = {
    urgent: new Map(),
    deploy: new Map(),
    background: new Map(),
  };
  private used = 0;
  private usedInBackground = 0;

  constructor(private readonly size: number) {}

  get waiting(): number {
    const queues = Object.values(this.lines).flatMap((line) => [...line.values()]);
    return queues.reduce((sum, queue) => sum + queue.size, 0);
  }

  async run<T>(namespace: string, priority: Priority, work: () => Promise<T>): Promise<T> {
    const ticket = new Ticket(this, namespace, priority);
    try {
      await ticket.admit();
      return await work();
    } finally {
      ticket.release();
    }
  }

  /** Calls `onGrant` once a slot is free. The function returned gives up the slot, or the place in line. */
  request(namespace: string, priority: Priority, first: boolean, onGrant: () => void): () => void {
    const line = this.lines[priority];
    const weight = Number(priority === 'background');
    let held = false;
    const grant: Grant = () => {
      held = true;
      this.used++;
      this.usedInBackground += weight;
      onGrant();
    };
    const queue = line.get(namespace) ?? new Set<Grant>();
    line.set(namespace, first ? new Set([grant, ...queue]) : queue.add(grant));
    this.serve();
    return () => {
      if (line.get(namespace)?.delete(grant) || !held) return;
      held = false;
      this.used--;
      this.usedInBackground -= weight;
      this.serve();
    };
  }

  private serve(): void {
    for (const priority of PRIORITIES) {
      const line = this.lines[priority];
      // Setting a key again puts it at the end, where this loop meets it once more.
      for (const [namespace, queue] of line) {
        if (this.used >= this.size) return;
        if (priority === 'background' && this.usedInBackground >= Math.ceil(this.size / 4)) return;
        const [grant] = queue;
        line.delete(namespace);
        if (grant === undefined) continue;
        queue.delete(grant);
        if (queue.size > 0) line.set(namespace, queue);
        grant();
      }
    }
  }
}

/** One piece of work's claim on a slot. It is made at the first request, so work that needs none waits for none. */
export class Ticket {
  private claim: { admitted: Promise<void>; end(): void } | undefined;
  private served = false;

  constructor(
    private readonly slots: Slots,
    private readonly namespace: string,
    public priority: Priority,
  ) {}

  /** Also resolves when the ticket is released. */
  admit(): Promise<void> {
    if (this.claim !== undefined) return this.claim.admitted;
    let end = (): void => undefined;
    const admitted = new Promise<void>((resolve) => {
      let slice: NodeJS.Timeout | undefined;
      const giveUp = this.slots.request(this.namespace, this.priority, this.served, () => {
        this.served = true;
        slice = setTimeout(() => this.release(), SLICE_MS);
        resolve();
      });
      end = () => {
        clearTimeout(slice);
        giveUp();
        resolve();
      };
    });
    this.claim = { admitted, end };
    return admitted;
  }

  release(): void {
    const { claim } = this;
    this.claim = undefined;
    claim?.end();
  }
}
