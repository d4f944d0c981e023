import type { FailureDetails } from '../../api/failure.ts';
import type { Trace } from '../../render/trace.ts';

/** A template that fails within so many lines after a question to the cluster may fail only for lack of an answer. */
const LINES_AFTER_QUESTION = 10;

/** Whether a chart's template may have failed only because it was rendered without a cluster to ask. */
export function mayLackAnswer({ where = '', cause }: FailureDetails, trace: Trace | undefined): boolean {
  if (cause.includes('chart requires kubeVersion')) return true;
  const [, path = '', line = 0] = /^(.*):(\d+)$/s.exec(where) ?? [];
  const isNear = (asked: number): boolean => asked <= Number(line) && Number(line) <= asked + LINES_AFTER_QUESTION;
  return !cause.includes('parse error') && (trace?.clusterQuestions.get(path)?.some(isNear) ?? false);
}
