import { someOf } from '../../../api/wording.ts';
import { reportOf, type DiffResult } from '../../../apply/diff/report.ts';
import { formatObject } from '../../output/format.ts';
import { paintFor } from '../../output/terminal.ts';
import { operandsOf, type DiffFlags, type Operands } from './flags.ts';
import { markdownOf } from './markdown.ts';
import { textOf } from './text.ts';

/** Resolves with whether anything would change. */
export async function runDiff(args: readonly string[], flags: DiffFlags): Promise<boolean> {
  const report = reportOf(await compare(operandsOf(args, flags), flags));
  const formats = {
    text: (): string => textOf(report, paintFor(process.stdout)),
    json: (): string => formatObject(report, 'json'),
    markdown: (): string => markdownOf(report),
  };
  process.stdout.write(formats[flags.output]());
  const errors = report.objects.filter(({ action }) => action === 'error');
  if (errors[0] === undefined) return report.changed;
  const names = errors.map(({ kind, name }) => `${kind} ${name}`);
  throw new Error(`${someOf(names, 1)} would fail: ${errors[0].note ?? ''}`);
}

async function compare(operands: Operands, flags: DiffFlags): Promise<DiffResult> {
  if (flags.from === undefined) return (await import('./against-cluster.ts')).compareWithCluster(operands, flags);
  return (await import('./between-refs.ts')).compareRefs(operands, flags);
}
