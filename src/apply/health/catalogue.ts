import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { HealthRule } from '../../api/health-rule.ts';
import { valueAt } from '../../api/json.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';
import { packagePath } from '../../host/package.ts';

const FOLDER = packagePath('src/apply/health/catalogue');

let rules: readonly HealthRule[] | undefined;

/** The built-in rules for well-known custom kinds. They are read when the first custom object is judged. */
export function catalogue(): readonly HealthRule[] {
  return (rules ??= readdirSync(FOLDER)
    .sort()
    .flatMap((file) => parseYamlDocuments(readFileSync(join(FOLDER, file), 'utf8'), file))
    .flatMap(({ value }) => (valueAt(value, 'items') ?? value) as HealthRule | HealthRule[]));
}
