import type { Ajv, ErrorObject, Options, ValidateFunction } from 'ajv';
import { messageOf } from '../../api/failure.ts';
import type { SourceFile } from '../../api/files.ts';
import { isMap, listAt, textAt, type JsonMap } from '../../api/json.ts';
import { someOf } from '../../api/wording.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';
import { invalidValues } from '../errors.ts';
import { textOf } from '../source-file.ts';
import { Memo } from '../worker/memo.ts';

type Dialect = new (options: Options) => Ajv;

const MAX_ERRORS_SHOWN = 5;
const MAX_CACHED_LENGTH = 256 * 1024;
export const AJV_OPTIONS: Options = {
  strict: false,
  logger: false,
  allErrors: true,
  ownProperties: true,
  validateFormats: false,
  // Schemas are written for Go's patterns, which allow escapes such as \- that JavaScript's Unicode mode refuses.
  unicodeRegExp: false,
  code: { optimize: false },
};

const schemaCheckers = new Map<Dialect, Ajv>();
const validators = new Memo<ValidateFunction>(MAX_CACHED_LENGTH);

/** Loads Ajv and returns the check, which may be slow. Its messages name keys and rules, never a value. */
export async function loadSchemaCheck(
  file: SourceFile,
): Promise<(values: JsonMap, onFile: (path: string) => void) => void> {
  const dialect = await dialectOf(Buffer.from(file.bytes).toString());
  const checker = schemaCheckers.get(dialect) ?? new dialect(AJV_OPTIONS);
  schemaCheckers.set(dialect, checker);
  void checker.validateSchema({});

  return (values, onFile) => {
    onFile(file.path);
    const text = textOf(file, 'values');
    const validate = validators.get(text, () => compile(text, file.path, dialect, checker));
    if (!validate(values)) throw invalidValues('InvalidValues', file.path, describeErrors('values', validate.errors));
  };
}

async function dialectOf(text: string): Promise<Dialect> {
  const [, year] = /"\$schema"\s*:\s*"[^"]{0,40}draft\/(2019|2020)/.exec(text) ?? [];
  if (year === '2020') return (await import('ajv/dist/2020.js')).Ajv2020;
  return year === '2019' ? (await import('ajv/dist/2019.js')).Ajv2019 : (await import('ajv')).Ajv;
}

function compile(text: string, path: string, dialect: Dialect, checker: Ajv): ValidateFunction {
  const [document] = parseYamlDocuments(text, path, { stage: 'values', laterKeyWins: true });
  try {
    if (!isMap(document?.value)) throw new Error('it must be one JSON object');
    const { $schema: _dialect, $async: _async, ...schema } = document.value;
    if (!checker.validateSchema(schema)) throw new Error(describeErrors('schema', checker.errors));
    // An Ajv instance remembers every $id, so each schema gets its own instance.
    return new dialect({ ...AJV_OPTIONS, meta: false, validateSchema: false }).compile(schema);
  } catch (error) {
    throw invalidValues('InvalidSchema', path, `is not a usable JSON Schema: ${messageOf(error)}`);
  }
}

/** Names keys and rules, never a value. */
export function describeErrors(subject: string, errors: readonly ErrorObject[] | null | undefined): string {
  const problems = (errors ?? []).map(({ instancePath, params, message }) => {
    const path = subject + instancePath.replaceAll('/', '.').replaceAll('~1', '/').replaceAll('~0', '~');
    const missing = textAt(params, 'missingProperty');
    const unknown = textAt(params, 'additionalProperty') ?? textAt(params, 'unevaluatedProperty');
    const allowed = listAt(params, 'allowedValues').map((value) => JSON.stringify(value));
    if (missing !== undefined) return `${path}.${missing} is required`;
    if (unknown !== undefined) return `${path}.${unknown} is not allowed`;
    return `${path} ${allowed.length > 0 ? `must be one of ${allowed.join(', ')}` : message}`;
  });
  return someOf([...new Set(problems)], MAX_ERRORS_SHOWN, '; ');
}
