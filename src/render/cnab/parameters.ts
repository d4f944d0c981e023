import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { messageOf } from '../../api/failure.ts';
import { canonicalJson, isMap, textAt, valueAt, type JsonMap } from '../../api/json.ts';
import { invalidValues } from '../errors.ts';
import { AJV_OPTIONS, describeErrors } from '../values/schema.ts';
import { invalidBundle, quoted, unsupported, type Bundle } from './bundle.ts';
import { refuseUnknownNames } from './names.ts';

export interface ParameterValue {
  /** As the invocation image gets it. Undefined if there is neither a value nor a default. */
  text: string | undefined;
  /** The App's values set it. A required parameter must be set, even if it has a default. */
  isSet: boolean;
  isSecret: boolean;
  isBase64: boolean;
}

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;

const schemaChecker = new Ajv(AJV_OPTIONS);
// Compiles the meta-schema now, so that no time limit can interrupt that.
void schemaChecker.validateSchema({});

/** Checks the values against the bundle's definitions. `secretValues` are those that came from Secrets. */
export function parameterValuesOf(bundle: Bundle, values: JsonMap, secretValues: JsonMap): Map<string, ParameterValue> {
  const known = [...bundle.parameters.keys()];
  refuseUnknownNames('parameter', Object.keys(values), known, bundle.path);
  const hasWriteOnly = mentions([...bundle.definitions.values()], '"writeOnly":true');
  return new Map(
    [...bundle.parameters].map(([name, { definition }]) => {
      const schema = bundle.definitions.get(definition);
      if (schema === undefined) {
        throw invalidBundle(
          bundle,
          `the parameter ${quoted(name)} has the definition ${quoted(definition)}, which is missing`,
        );
      }
      const [given, fallback] = [valueAt(values, name), valueAt(schema, 'default') ?? undefined];
      const value = given === undefined ? fallback : checked(bundle, name, definition, given);
      // A part of the value may be write-only too, perhaps in a definition that this one refers to.
      const isWriteOnly = mentions(schema, '"writeOnly":true') || (hasWriteOnly && mentions(schema, '"$ref":'));
      const isSecret = (isWriteOnly && value !== undefined) || Object.hasOwn(secretValues, name);
      const text = value === undefined ? undefined : textFormOf(value, name, bundle);
      const isBase64 = textAt(schema, 'contentEncoding') === 'base64';
      return [name, { text, isSet: given !== undefined, isSecret, isBase64 }];
    }),
  );
}

function mentions(schema: unknown, text: string): boolean {
  return JSON.stringify(schema).includes(text);
}

/** A Secret's key can hold only text, so text is read as JSON where the definition takes no string. */
function checked(bundle: Bundle, name: string, definition: string, given: unknown): unknown {
  const errorsOf = validatorOf(bundle, definition);
  const refuse = (cause: string): never => {
    throw invalidValues('InvalidValues', bundle.path, cause);
  };
  const parsed = typeof given === 'string' ? fromJson(given) : given;
  const asText = errorsOf(given);
  const isJson = asText.some(({ keyword }) => keyword === 'type') || (asText.length > 0 && !errorsOf(parsed).length);
  const value = isJson && typeof parsed !== 'string' ? parsed : given;
  const errors = errorsOf(value);
  if (errors.length > 0) refuse(describeErrors(`values.${name}`, errors));

  const encoding = textAt(bundle.definitions.get(definition), 'contentEncoding');
  if (encoding === undefined || typeof value !== 'string') return value;
  if (encoding !== 'base64')
    throw unsupported(bundle, `the contentEncoding ${quoted(encoding)}`, 'It supports base64.');
  const joined = value.replace(/[\r\n]/g, '');
  return BASE64.test(joined) && joined.length % 4 === 0 ? value : refuse(`values.${name} must be encoded as base64`);
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** A `$ref` may lead to any definition of the bundle, or to one inside this definition. Nothing is downloaded. */
function validatorOf(bundle: Bundle, definition: string): (value: unknown) => ErrorObject[] {
  const own = withoutId(bundle.definitions.get(definition) ?? false);
  const others = mentions(own, '"$ref":') ? [...bundle.definitions].map(([name, one]) => [name, withoutId(one)]) : [];
  const inner = isMap(own) && isMap(own.definitions) ? own.definitions : {};
  const schema = isMap(own) ? { ...own, definitions: { ...(Object.fromEntries(others) as JsonMap), ...inner } } : own;
  let validate: ValidateFunction | undefined;
  return (value) => {
    try {
      if (!schemaChecker.validateSchema(schema)) throw new Error(describeErrors('schema', schemaChecker.errors));
      validate ??= new Ajv({ ...AJV_OPTIONS, meta: false, validateSchema: false }).compile(schema);
      return validate(value) ? [] : (validate.errors ?? []);
    } catch (error) {
      const cause = error instanceof RangeError ? 'its references form a loop' : messageOf(error);
      throw invalidBundle(bundle, `the definition ${quoted(definition)} is not a usable JSON Schema: ${cause}`);
    }
  };
}

/** Porter gives one `$id` to several definitions, which Ajv would refuse. */
function withoutId(schema: JsonMap | boolean): JsonMap | boolean {
  if (typeof schema === 'boolean') return schema;
  const { $id: _id, $schema: _dialect, $async: _async, ...rest } = schema;
  return rest;
}

function textFormOf(value: unknown, name: string, { path }: Bundle): string {
  if (typeof value === 'string') return value;
  if (typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    throw invalidValues('InvalidValues', path, `values.${name} is too large a number to be passed on exactly`);
  }
  return canonicalJson(value);
}
