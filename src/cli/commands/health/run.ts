import { messageOf } from '../../../api/failure.ts';
import type { HealthRule } from '../../../api/health-rule.ts';
import { idOf } from '../../../api/object.ts';
import { judge } from '../../../apply/health/judge.ts';
import type { Health } from '../../../apply/health/verdict.ts';
import { redactor, secretValuesOf } from '../../../apply/redact.ts';
import { readInput } from '../../local/input.ts';
import { formatObject, type Format } from '../../output/format.ts';
import { Columns, paintFor, printError, type Cell, type Colour } from '../../output/terminal.ts';
import { savedIn } from './saved.ts';

export interface HealthFlags {
  filename: string[];
  output: Format | 'text';
}

interface Row {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
  health: Health['state'];
  message: string;
}

const COLOURS: Partial<Record<Row['health'], Colour>> = { Healthy: 'green', Progressing: 'cyan', Failed: 'red' };

/** Returns whether every object is healthy. */
export async function runHealth({ filename, output }: HealthFlags): Promise<boolean> {
  const { objects, rules } = savedIn(await Promise.all([...new Set(filename)].map(readInput)));
  for (const rule of rules) await assertParses(rule);
  if (objects.length === 0) throw new Error('the files contain no object to judge');
  // As with kubectl apply, a later rule replaces an earlier one of the same name.
  const healthRules = [...new Map(rules.map((rule) => [rule.metadata.name, rule])).values()];
  const redact = redactor(objects.flatMap(secretValuesOf));
  const rows: Row[] = [];
  let broken: string | undefined;
  for (const object of objects) {
    const { state, message = '', isUnjudged } = await judge(object, { healthRules, mask: async (it) => redact(it) });
    const { kind, namespace, name } = idOf(object);
    rows.push({ apiVersion: object.apiVersion, kind, namespace, name, health: state, message: redact(message) });
    if (isUnjudged) broken ??= `${kind} ${name}: ${message}`;
  }
  process.stdout.write(output === 'text' ? tableOf(rows) : formatObject(rows, output));
  if (healthRules.length > 0) {
    const judged = objects.map((object, index) => ({ object, isHealthy: rows[index]?.health === 'Healthy' }));
    const { warningsOf } = await import('./warnings.ts');
    for (const warning of warningsOf(healthRules, judged)) printError(`warning: ${redact(warning)}`);
  }
  if (broken !== undefined) throw new Error(broken);
  return rows.every(({ health }) => health === 'Healthy');
}

async function assertParses({ metadata, spec }: HealthRule): Promise<void> {
  const { programsOf } = await import('../../../apply/health/cel.ts');
  try {
    programsOf(spec);
  } catch (error) {
    throw new Error(`HealthRule ${metadata.name}: ${messageOf(error)}`);
  }
}

function tableOf(rows: readonly Row[]): string {
  const headings = ['KIND', 'NAMESPACE', 'NAME', 'HEALTH', 'MESSAGE'].map((text): Cell => ({ text, colour: 'bold' }));
  const cells = rows.map(({ kind, namespace, name, health, message }): Cell[] => [
    kind,
    namespace || '-',
    name || '-',
    { text: health, colour: COLOURS[health] },
    message,
  ]);
  return `${new Columns(paintFor(process.stdout)).lines([headings, ...cells]).join('\n')}\n`;
}
