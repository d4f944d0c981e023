// Compares Towline's verdicts with those that Argo CD's maintainers gave their fixtures.
// Usage: node --import ./scripts/register.js bench/health.ts RESOURCE_CUSTOMIZATIONS [--generic] [--half a|b] [--list]
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { messageOf } from '../src/api/failure.ts';
import { listAt, textAt } from '../src/api/json.ts';
import { parseYamlDocuments } from '../src/api/yaml.ts';
import { judge } from '../src/apply/health/judge.ts';
import { savedIn } from '../src/cli/commands/health/saved.ts';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { generic: { type: 'boolean' }, half: { type: 'string' }, list: { type: 'boolean' } },
});
const [root] = positionals;
if (root === undefined) throw new Error("name the folder resource_customizations of Argo CD's repository");

/** Splits the API groups in two, so that a rule can be tuned on one half and measured on the other. */
function halfOf(group: string): string {
  return createHash('sha256').update(group).digest().readUInt8(0) % 2 === 0 ? 'a' : 'b';
}

const counts: Record<string, Record<string, number>> = {};
const suites = readdirSync(root, { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('health_test.yaml'))
  .filter((path) => flags.half === undefined || halfOf(path.split('/')[0] ?? '') === flags.half);
for (const suite of suites.sort()) {
  const [cases] = parseYamlDocuments(readFileSync(join(root, suite), 'utf8'), suite, { laterKeyWins: true });
  for (const one of listAt(cases?.value, 'tests')) {
    const path = join(dirname(suite), textAt(one, 'inputPath') ?? '');
    const expected = textAt(one, 'healthStatus', 'status') ?? 'none';
    const { state, message = '' } = await verdictOf(join(root, path));
    const row = (counts[expected] ??= { Healthy: 0, Progressing: 0, Failed: 0, Unreadable: 0 });
    row[state] = (row[state] ?? 0) + 1;
    if (flags.list) console.log([expected, state, path, message].join('\t'));
  }
}
console.table(counts);

async function verdictOf(path: string): Promise<{ state: string; message?: string }> {
  try {
    const [object] = savedIn([{ path, bytes: readFileSync(path) }]).objects;
    if (object === undefined) throw new Error('it holds no object');
    return await judge(object, flags.generic ? { catalogue: [] } : {});
  } catch (error) {
    return { state: 'Unreadable', message: messageOf(error).replace(/\s+/g, ' ') };
  }
}
