import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { WebSocket } from 'undici';

/** Makes Node open its inspector on loopback, and log the address. */
export const INSPECT_FLAG = '--inspect=127.0.0.1:0';

interface Message {
  id?: number;
  result?: { profile?: unknown };
  error?: { message: string };
  params?: { chunk?: string };
}

/** Numbers the files of a run, since one part may go through several agents. */
let filesWritten = 0;

/** Profiles the main thread of one agent from outside, so that each part gets a file of its own. */
export class Profiler {
  private readonly pending = new Map<number, (response: Message) => void>();
  private readonly chunks: string[] = [];
  private calls = 0;

  private constructor(private readonly socket: WebSocket) {
    socket.addEventListener('message', ({ data }) => {
      const message = JSON.parse(String(data)) as Message;
      if (message.id !== undefined) this.pending.get(message.id)?.(message);
      else if (message.params?.chunk !== undefined) this.chunks.push(message.params.chunk);
    });
    socket.addEventListener('close', () => {
      for (const resolve of this.pending.values()) resolve({ error: { message: 'the agent has ended' } });
    });
  }

  static async attach(log: string): Promise<Profiler> {
    const url = /^Debugger listening on (ws:\S+)/m.exec(log)?.[1];
    if (url === undefined) throw new Error('the agent did not open its inspector');
    const socket = new WebSocket(url);
    await once(socket, 'open');
    return new Profiler(socket);
  }

  async startCpuProfile(): Promise<void> {
    await this.call('Profiler.enable');
    await this.call('Profiler.start');
  }

  async saveCpuProfile(dir: string, part: string): Promise<void> {
    const { result } = await this.call('Profiler.stop');
    await save(dir, `${part}.cpuprofile`, [JSON.stringify(result?.profile)]);
  }

  async saveHeapSnapshot(dir: string, part: string): Promise<void> {
    await this.call('HeapProfiler.takeHeapSnapshot');
    await save(dir, `${part}.heapsnapshot`, this.chunks.splice(0));
  }

  /** Node does not exit while an inspector is attached. */
  detach(): void {
    this.socket.close();
  }

  private async call(method: string): Promise<Message> {
    if (this.socket.readyState !== WebSocket.OPEN) throw new Error(`${method} failed: the agent has ended`);
    const id = ++this.calls;
    this.socket.send(JSON.stringify({ id, method }));
    const response = await new Promise<Message>((resolve) => this.pending.set(id, resolve));
    this.pending.delete(id);
    if (response.error !== undefined) throw new Error(`${method} failed: ${response.error.message}`);
    return response;
  }
}

async function save(dir: string, name: string, pieces: readonly string[]): Promise<void> {
  const file = join(dir, `${String(++filesWritten).padStart(2, '0')}-${name}`);
  await mkdir(dir, { recursive: true });
  await writeFile(file, pieces);
  console.error(`wrote ${file}`);
}
