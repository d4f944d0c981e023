import { someOf } from '../../../api/wording.ts';
import { reportOf } from '../../../apply/diff/report.ts';
import { redactor } from '../../../apply/redact.ts';
import { formatObject } from '../../output/format.ts';
import { paintFor } from '../../output/terminal.ts';
import { operandsOf, type DiffFlags } from './flags.ts';
import { redactedChange, type DiffReport } from './generated.ts';
import { markdownOf } from './markdown.ts';
import { textOf } from './text.ts';

/** Resolves with whether anything would change. */
export async function runDiff(args: readonly string[], flags: DiffFlags): Promise<boolean> {
  const operands = operandsOf(args, flags);
  const { compare } = await (flags.from === undefined ? import('./against-cluster.ts') : import('./between-refs.ts'));
  const comparison = await compare(operands, flags);
  const report: DiffReport = reportOf(comparison);
  if (comparison.generated.length > 0) {
    const redact = redactor(comparison.secretTexts);
    report.generated = comparison.generated.map((change) => redactedChange(change, redact));
  }
  if (flags.output === 'json') process.stdout.write(formatObject(report, 'json'));
  else if (flags.output === 'markdown') process.stdout.write(markdownOf(report));
  else process.stdout.write(textOf(report, paintFor(process.stdout)));
  const errors = report.objects.filter(({ action }) => action === 'error');
  if (errors[0] === undefined) return report.changed;
  const names = errors.map(({ kind, name }) => `${kind} ${name}`);
  throw new Error(`${someOf(names, 1)} would fail: ${errors[0].note ?? ''}`);
}
