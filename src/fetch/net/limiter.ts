const STALL_MS = 500;

/**
 * Limits concurrent requests to each host. A request releases its slot early if the host has completed none for
 * STALL_MS, so that hanging repositories cannot block the others. A host that is only slow keeps the limit.
 */
export class HostLimiter {
  private readonly hosts = new Map<string, { running: number; respondedAt: number; waiting: (() => void)[] }>();

  constructor(private readonly size = 16) {}

  async run<T>(host: string, request: () => Promise<T>): Promise<T> {
    const state = this.hosts.get(host) ?? { running: 0, respondedAt: -Infinity, waiting: [] };
    this.hosts.set(host, state);
    if (state.running < this.size) state.running++;
    else await new Promise<void>((start) => state.waiting.push(start));

    let released = false;
    const release = (): void => {
      if (released) return;
      released = true;
      const next = state.waiting.shift();
      if (next) next();
      else if (--state.running === 0) this.hosts.delete(host);
    };
    const timer = setInterval(() => performance.now() - state.respondedAt >= STALL_MS && release(), STALL_MS);
    try {
      const response = await request();
      state.respondedAt = performance.now();
      return response;
    } finally {
      clearInterval(timer);
      release();
    }
  }
}
