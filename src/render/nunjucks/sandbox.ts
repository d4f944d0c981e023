import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  RELEASE_SYNC,
  type QuickJSContext,
  type QuickJSHandle,
} from 'quickjs-emscripten';
import { MIB, TEMPLATE_MEMORY_BYTES } from '../limits.ts';
import type { HostCalls, Outcome } from './guest/contract.ts';
import { RUNTIME_BUNDLE } from './library.ts';

interface Memory {
  buffer: ArrayBuffer;
}
declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => Memory };

const PAGE_BYTES = 65_536;
const EMPTY_PAGE = Buffer.alloc(PAGE_BYTES);
/** The minimum for this build of QuickJS. */
const INITIAL_BYTES = 16 * MIB;
const STACK_BYTES = MIB;

/**
 * QuickJS with nunjucks loaded, in a bounded memory. Loading is slow, so it happens once. Each render starts by
 * restoring a snapshot of the whole memory, so no state carries over.
 */
export class Sandbox {
  private readonly exports: Record<'start' | 'render', QuickJSHandle>;
  private readonly snapshot: Buffer[];
  private host: HostCalls | undefined;
  private hostError: unknown;
  /** Stays true after an interrupted call, which leaves state outside the memory inconsistent. */
  private inCall = false;

  private constructor(
    private readonly context: QuickJSContext,
    private readonly memory: Memory,
  ) {
    context.runtime.setMaxStackSize(STACK_BYTES);
    context.runtime.setModuleLoader(guestModule);
    const callHost = context.newFunction('callHost', (request) => this.answer(context.getString(request)));
    context.setProp(context.global, 'callHost', callHost);
    context.unwrapResult(context.evalCode(`var self = this, window = this; ${readFileSync(RUNTIME_BUNDLE, 'utf8')}`));
    const main = context.unwrapResult(context.evalCode(guestModule('main.js'), 'main.js', { type: 'module' }));
    context.runtime.removeModuleLoader();
    this.exports = { start: context.getProp(main, 'start'), render: context.getProp(main, 'render') };
    this.snapshot = pagesOf(memory).map((page) => (page.equals(EMPTY_PAGE) ? EMPTY_PAGE : Buffer.from(page)));
  }

  static async create(): Promise<Sandbox> {
    const wasmMemory = new WebAssembly.Memory({
      initial: INITIAL_BYTES / PAGE_BYTES,
      maximum: TEMPLATE_MEMORY_BYTES / PAGE_BYTES,
    });
    const quickJs = await newQuickJSWASMModuleFromVariant(newVariant(RELEASE_SYNC, { wasmMemory }));
    return new Sandbox(quickJs.newContext(), wasmMemory);
  }

  /** WebAssembly memory never shrinks, so a sandbox whose memory grew is not reused. */
  get reusable(): boolean {
    return !this.inCall && this.memory.buffer.byteLength === INITIAL_BYTES;
  }

  /** False if the setup does not fit in the memory. */
  start(setup: string, host: HostCalls): boolean {
    for (const [index, page] of pagesOf(this.memory).entries()) {
      const snapshot = this.snapshot[index] ?? EMPTY_PAGE;
      // Most pages are never written, and so take up no real memory.
      if (!page.equals(snapshot)) page.set(snapshot);
    }
    this.host = host;
    this.hostError = undefined;
    return this.call('start', setup) !== undefined;
  }

  /** `hostError` is what a host call threw, if anything. */
  render(path: string): Outcome & { hostError?: unknown } {
    try {
      const json = this.call('render', JSON.stringify(path));
      const outcome: Outcome = json ? (JSON.parse(json) as Outcome) : { kind: 'memory', message: '', site: -1 };
      return { ...outcome, hostError: this.hostError };
    } catch (error) {
      // The thread's own stack can run out before that of QuickJS.
      return { kind: error instanceof RangeError ? 'depth' : 'memory', message: '', site: -1 };
    }
  }

  private call(name: keyof Sandbox['exports'], argument: string): string | undefined {
    const { context } = this;
    this.inCall = true;
    const result = context
      .newString(argument)
      .consume((text) => context.callFunction(this.exports[name], context.undefined, text));
    if (result.error !== undefined) return undefined;
    const output = result.value.consume((text) => context.getString(text));
    this.inCall = false;
    return output;
  }

  private answer(request: string): QuickJSHandle {
    try {
      const [name, ...args] = JSON.parse(request) as [keyof HostCalls, ...unknown[]];
      if (this.host === undefined || !Object.hasOwn(this.host, name)) throw new Error('there is no such call');
      return this.context.newString(JSON.stringify(Reflect.apply(this.host[name], undefined, args) ?? null));
    } catch (error) {
      this.hostError = error;
      throw new Error('a host call failed');
    }
  }
}

function pagesOf({ buffer }: Memory): Buffer[] {
  const length = buffer.byteLength / PAGE_BYTES;
  return Array.from({ length }, (_, index) => Buffer.from(buffer, index * PAGE_BYTES, PAGE_BYTES));
}

function guestModule(name: string): string {
  return readFileSync(new URL(`guest/${posix.basename(name)}`, import.meta.url), 'utf8');
}
