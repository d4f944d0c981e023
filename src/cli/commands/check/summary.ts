// The sentences that all formats share.
import { countsOf } from '../diff/text.ts';
import type { Changes } from './report.ts';

export const WITHOUT_SANDBOX =
  "The fields of objects other than Towline's own, and rights, are checked only with --sandbox";

export function summaryOf({ summary, apps }: Changes): string {
  const counts = countsOf(summary);
  if (apps.length === 0) return ['no change', ...counts].join(', ');
  return counts.join(', ') || 'what changes is not known';
}
