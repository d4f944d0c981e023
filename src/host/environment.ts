import { constants } from 'node:os';
import { numberAt, textAt } from '../api/json.ts';

/** What Towline's own surroundings can lack, by the error's code, in the words that Go programs print for it. */
const FAULTS: Readonly<Record<string, string>> = {
  ENOSPC: 'no space left on device',
  EDQUOT: 'disk quota exceeded',
  EROFS: 'read-only file system',
  EIO: 'input/output error',
  EMFILE: 'too many open files',
  ENFILE: 'too many open files in system',
  ENOMEM: 'cannot allocate memory',
  ENOBUFS: 'no buffer space available',
  EAGAIN: 'resource temporarily unavailable',
};

/** Whether a system call failed for a lack of something that no input is to blame for. */
export function isEnvironmentFault(error: unknown): boolean {
  return Object.hasOwn(FAULTS, codeOf(error) ?? '');
}

/** An error's code, such as ENOSPC. Node has no name for a full quota. */
export function codeOf(error: unknown): string | undefined {
  return numberAt(error, 'errno') === -constants.errno.EDQUOT ? 'EDQUOT' : textAt(error, 'code');
}

/** Whether such a fault kept Node from reading a module that is loaded on first use. */
export function isModuleUnread(error: unknown): boolean {
  return isEnvironmentFault(error) && /\.[cm]?js$/.test(textAt(error, 'path') ?? '');
}

/** The words with which a tool's message reports such a fault, if it does. */
export function environmentFaultIn(message: string): string | undefined {
  const lower = message.toLowerCase();
  return Object.values(FAULTS).findLast((words) => lower.includes(words));
}
