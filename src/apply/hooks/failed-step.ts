import { clip } from '../../api/clip.ts';
import type { RunRecord } from '../../api/record.ts';
import type { ApplyContext } from '../context.ts';
import type { StepResult } from './step.ts';

const MAX_CAUSE_LENGTH = 1800;

export type StepFailure = Required<RunRecord>['failure'];

export function describeFailed(
  { app, report }: ApplyContext,
  { planned: { key }, health: { message = '' } }: StepResult,
): StepFailure {
  return { key, cause: clip(report.redact(message), MAX_CAUSE_LENGTH), generation: app.metadata.generation ?? 0 };
}
