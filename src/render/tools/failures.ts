import type { Failure } from '../../api/failure.ts';
import { environmentFaultIn } from '../../host/environment.ts';
import { describeLimit } from '../../host/memory/budget.ts';
import { invalid, retriable } from '../errors.ts';
import { MAX_OUTPUT_LENGTH, MEMORY_HINT, MIB, timedOut, tooLarge } from '../limits.ts';
import type { ToolExit } from './process.ts';

const LOG_LINE = /^(# Warning: |level=(WARN|INFO) |WARNING: |\w+\.go:\d+: |Use --debug flag|\s*$)/;
/** Go's report of an allocation that the kernel refused, with the size of the allocation and of the heap. */
const REFUSED_ALLOCATION = /^runtime: out of memory: cannot allocate (\d+)-byte block \((\d+) in use\)/m;
/** How a Go program reports that it got no memory or thread, was signalled, or lost its connection to the agent. */
const DISTURBANCES: readonly (readonly [RegExp, string])[] = [
  [/^fatal error: .{0,40}out of memory/m, 'the system has no memory left'],
  [/^runtime(\/cgo)?: (pthread_create failed|failed to create new OS thread)/m, 'the system has no thread left'],
  [/^SIG[A-Z]+: |context canceled/m, 'it was interrupted'],
  [/cluster unreachable|connection reset by peer|": EOF$/m, 'it lost its connection to the agent'],
];

export interface ToolRun {
  tool: string;
  where: string;
  timeMs: number;
  memoryLimitBytes: number;
  /** Rewrites the paths in the tool's message. */
  rewritePaths: (message: string) => string;
}

/** Only what the tool says of its input is terminal. What it says of its surroundings is retried. */
export function toolFailure(exit: ToolExit, { tool, where, timeMs, memoryLimitBytes, rewritePaths }: ToolRun): Failure {
  const { code, exceeded, stderr, stderrTail } = exit;
  if (exceeded === 'output') return tooLarge(where, `${tool} printed more than ${MAX_OUTPUT_LENGTH / MIB} MiB`);
  if (exceeded === 'time') return timedOut(where, tool, timeMs, 'a loop');
  const [, asked = 0, inUse = 0] = REFUSED_ALLOCATION.exec(stderr)?.map(Number) ?? [];
  if (asked + inUse > memoryLimitBytes) {
    const cause = `${tool} ran out of memory: it needs more than ${describeLimit(memoryLimitBytes)}`;
    return tooLarge(where, cause, MEMORY_HINT);
  }
  const said = `${stderr}\n${stderrTail}`;
  const fault = environmentFaultIn(said) ?? DISTURBANCES.find(([pattern]) => pattern.test(said))?.[1];
  const lines = stderr.split('\n').filter((line) => !LOG_LINE.test(line));
  const message = rewritePaths(lines.join('\n')).replace(/^(ytt: )?Error:\s+/, '');
  if (fault !== undefined) {
    // Any other code comes with a dump of Go's stacks.
    return retriable('ToolFailed', where, `${tool} could not run (${fault})${code === 1 ? `: ${message}` : ''}`);
  }
  if (typeof code !== 'number' || code > 125) {
    return retriable('ToolFailed', where, `${tool} could not run: ${message || `it ${exit.message}`}`);
  }
  return invalid('TemplateFailed', where, `${tool}: ${message || exit.message}`);
}
