import { InvalidArgumentError } from 'commander';
import { messageOf } from '../api/failure.ts';

export const MEMORY_LIMIT_VARIABLE = 'TOWLINE_MEMORY_LIMIT';

const UNITS: Readonly<Record<string, number>> = { '': 1, M: 1e6, G: 1e9, Mi: 2 ** 20, Gi: 2 ** 30 };
const MIN_BYTES = 256 * 2 ** 20;
const MAX_BYTES = 1024 * 2 ** 30;

/** Reads a size as a container's `resources` has it, or in bytes as the downward API gives it. */
export function parseMemoryLimit(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)([MG]i?)?$/.exec(text) ?? [];
  const bytes = Math.floor(Number(amount) * (UNITS[unit] ?? NaN));
  if (bytes >= MIN_BYTES && bytes <= MAX_BYTES) return bytes;
  throw new InvalidArgumentError('Use a size from 256Mi to 1024Gi, such as 2Gi.');
}

/** For the commands that render without an agent. */
export function memoryLimitFromEnvironment(): number | undefined {
  const text = process.env[MEMORY_LIMIT_VARIABLE];
  try {
    return text ? parseMemoryLimit(text) : undefined;
  } catch (error) {
    throw new Error(`${MEMORY_LIMIT_VARIABLE} is ${JSON.stringify(text)}. ${messageOf(error)}`);
  }
}
