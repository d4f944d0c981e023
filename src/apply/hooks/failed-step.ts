import { clip } from '../../api/clip.ts';
import type { RunRecord } from '../../api/record.ts';
import type { ApplyContext } from '../context.ts';
import { logTailOf } from './log-tail.ts';
import type { StepResult } from './step.ts';

const MAX_CAUSE_LENGTH = 1500;

export type StepFailure = Required<RunRecord>['failure'];

export async function describeFailed(
  context: ApplyContext,
  { planned: { key }, object, health }: StepResult,
): Promise<StepFailure> {
  const { app, report } = context;
  const tail = await logTailOf(context, object);
  const cause = `${health.message ?? ''}${tail === undefined ? '' : `. Its log ends:\n${tail}\n`}`;
  return { key, cause: clip(report.redact(cause), MAX_CAUSE_LENGTH), generation: app.metadata.generation ?? 0 };
}
