/** In the order in which they are served. */
const PRIORITIES = ['urgent', 'deploy', 'background'] as const;
export type Priority = (typeof PRIORITIES)[number];

/** After this time a slot passes to the next waiter, so that a slow webhook or a huge App blocks nobody. */
const SLICE_MS = 2000;

type Grant = () => void;

/** Limits concurrent work on one API server: by priority first, and then round-robin among namespaces. */
export class Slots {
  private readonly queues: Record<Priority, Map<string, Set<Grant>>> = {
    urgent: new Map(),
    deploy: new Map(),
    background: new Map(),
  };
  private used = 0;
  private usedInBackground = 0;

  constructor(private readonly size: number) {}

  get waiting(): number {
    const queues = Object.values(this.queues).flatMap((byNamespace) => [...byNamespace.values()]);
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

  /** Calls `onGrant` once a slot is free. The returned function releases the slot, or cancels the request. */
  request(namespace: string, priority: Priority, first: boolean, onGrant: () => void): () => void {
    const byNamespace = this.queues[priority];
    const weight = Number(priority === 'background');
    let held = false;
    const grant: Grant = () => {
      held = true;
      this.used++;
      this.usedInBackground += weight;
      onGrant();
    };
    const queue = byNamespace.get(namespace) ?? new Set<Grant>();
    byNamespace.set(namespace, first ? new Set([grant, ...queue]) : queue.add(grant));
    this.serve();
    return () => {
      if (byNamespace.get(namespace)?.delete(grant) || !held) return;
      held = false;
      this.used--;
      this.usedInBackground -= weight;
      this.serve();
    };
  }

  private serve(): void {
    for (const priority of PRIORITIES) {
      const byNamespace = this.queues[priority];
      // Setting a key again moves it to the end of the map, where this loop visits it again.
      for (const [namespace, queue] of byNamespace) {
        if (this.used >= this.size) return;
        if (priority === 'background' && this.usedInBackground >= Math.ceil(this.size / 4)) return;
        const [grant] = queue;
        byNamespace.delete(namespace);
        if (grant === undefined) continue;
        queue.delete(grant);
        if (queue.size > 0) byNamespace.set(namespace, queue);
        grant();
      }
    }
  }
}

/** One run's claim on a slot. The slot is requested at the first API request, so a run that sends none never waits. */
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
      const cancel = this.slots.request(this.namespace, this.priority, this.served, () => {
        this.served = true;
        slice = setTimeout(() => this.release(), SLICE_MS);
        resolve();
      });
      end = () => {
        clearTimeout(slice);
        cancel();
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
