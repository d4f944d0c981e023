import type { Failure } from '../api/failure.ts';
import type { OutOfMemoryError } from '../host/memory/budget.ts';
import { invalid, retriable } from './errors.ts';

export const MIB = 1024 * 1024;

export const MAX_FILES = 10_000;
export const MAX_INPUT_BYTES = 64 * MIB;
export const MAX_OBJECTS = 20_000;
/** The API server takes no request above 3 MiB. */
export const MAX_OBJECT_LENGTH = 4 * MIB;
export const MAX_OUTPUT_LENGTH = 64 * MIB;
export const MAX_VALUES_LENGTH = 8 * MIB;
export const TEMPLATE_MEMORY_BYTES = 64 * MIB;
export const WORKER_HEAP_BYTES = 256 * MIB;
export const TEMPLATE_TIME_MS = 10_000;
export const MANIFEST_TIME_MS = 60_000;
export const TOOL_TIME_MS = 60_000;
/** The address space that a Go program reserves at its start, with room for its threads. */
export const GO_RESERVED_BYTES = 1536 * MIB;
export const TOOLS_AT_ONCE = 3;
export const TOOLS_PER_NAMESPACE = 2;
export const MAX_DOWNLOADS = 64;
export const MAX_CHART_DEPTH = 10;
/** In one kustomize step. */
export const MAX_CHARTS = 64;

export function tooLarge(where: string | undefined, cause: string, hint = 'Split the App into several.'): Failure {
  return invalid('TooLarge', where, cause, hint);
}

export const MEMORY_HINT = 'Look for a loop that runs away, split the App, or raise the memory limit.';

/** Retried if it was Towline's own memory that left too little. */
export function outOfMemory(where: string | undefined, what: string, error: OutOfMemoryError): Failure {
  const cause = `${what} ran out of memory: ${error.message}`;
  if (error.isOwnFault) return tooLarge(where, cause, MEMORY_HINT);
  return retriable('OutOfMemory', where, cause, 'Raise the memory limit.');
}

export function outputTooLarge(where: string): Failure {
  return tooLarge(where, `the objects add up to over ${MAX_OUTPUT_LENGTH / MIB} MiB`);
}

export function valuesTooLarge(): Failure {
  return tooLarge(undefined, `the values are too large; the limit is ${MAX_VALUES_LENGTH / MIB} MiB`);
}

export function timedOut(where: string | undefined, what: string, timeMs: number, suspect: string): Failure {
  const hint = `Look for ${suspect} that runs away, or split the App into several.`;
  return retriable('RenderTimeout', where, `${what} timed out after ${timeMs / 1000} s`, hint);
}
