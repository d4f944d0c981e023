import { stripVTControlCharacters } from 'node:util';
import type { KubeObject } from '../../api/object.ts';
import { ApiError, UnreachableError } from '../../kube/errors.ts';
import { pathOf, PODS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import type { Redact } from '../redact.ts';
import { outputRedactorFor } from '../redact/container-output.ts';
import type { Crash } from './pod-trouble.ts';

const TAIL_LINES = 10;
const MAX_TAIL_LENGTH = 800;
const MAX_LOG_BYTES = 65_536;
/** A node that does not answer must not hold up the App's run. */
const TIMEOUT_MS = 5000;
/** The kubelet sends status 200 before it opens the log, so its error comes in the log's place. */
const KUBELET_ERROR =
  /^(unable to retrieve container logs for |failed to (try resolving symlinks in path|open log file) ")[^\n]*$/;

/** The last lines of a container that crashed. Undefined if there are none, or the App may not read them. */
export async function logTailOf(context: ApplyContext, pod: KubeObject, crash: Crash): Promise<string | undefined> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const signal = AbortSignal.any([context.signal, timeout]);
  const path = `${pathOf(PODS, pod.metadata)}/log`;
  const read = (previous: boolean): Promise<string> => {
    const limits = { tailLines: `${TAIL_LINES}`, limitBytes: `${MAX_LOG_BYTES}` };
    const query = { container: crash.container, previous: `${previous}`, ...limits };
    return context.client.text({ method: 'GET', path, query, signal }).catch((error: unknown) => {
      if (error instanceof ApiError || error instanceof UnreachableError || timeout.aborted) return '';
      throw error;
    });
  };
  const first = await read(crash.isPrevious);
  // If there is a previous run by now, the first read may have got the start of the next.
  const second = crash.mayHaveRestarted ? await read(true) : '';
  const log = isContainerOutput(second) ? second : first;
  if (!isContainerOutput(log)) return undefined;
  const redact = await outputRedactorFor(context, pod, crash.startedAt);
  return typeof redact === 'string' ? redact : tailOf(log, redact);
}

export function isContainerOutput(answer: string): boolean {
  return answer.trim() !== '' && !KUBELET_ERROR.test(answer.trim());
}

/** The end of a log, masked and safe to print. It is masked before it is cut, since half a secret is not recognised. */
export function tailOf(log: string, redact: Redact): string | undefined {
  const whole = Buffer.byteLength(log) < MAX_LOG_BYTES ? log : log.slice(0, log.lastIndexOf('\n') + 1);
  const tail = safeOutput(whole, redact).trim().split('\n').slice(-TAIL_LINES).join('\n');
  const cut = tail.length > MAX_TAIL_LENGTH ? `…${tail.slice(1 - MAX_TAIL_LENGTH)}` : tail;
  return Buffer.from(cut).toString() || undefined;
}

/** A container's output, masked, and without escape sequences and control characters. */
export function safeOutput(output: string, redact: Redact): string {
  // A secret may hold control characters, or be split by a colour code.
  const masked = redact(output);
  const plain = stripVTControlCharacters(masked).replace(/\r\n?/g, '\n');
  return (plain === masked ? plain : redact(plain)).replace(/[^\P{Cc}\n\t]|[\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, ' ');
}
