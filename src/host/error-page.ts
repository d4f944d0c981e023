import { STATUS_CODES } from 'node:http';
import { Failure } from '../api/failure.ts';
import type { SourceFile } from '../api/files.ts';
import { isMap } from '../api/json.ts';
import { attempt } from './attempt.ts';

const MAX_LENGTH = 2000;
/** The fields that hosts, registries, OAuth and RFC 9457 describe an error with. */
const ERROR_FIELD =
  /^(errors?|error_(description|uri)|message|status(_?code)?|code|type|title|details?|instance|documentation_url)$/i;

/** `404: Not Found` is a map to YAML. As values it would take the place of real ones, and so switch objects off. */
export function refuseErrorPage({ path, bytes }: SourceFile): void {
  const text = bytes.length > MAX_LENGTH ? '' : new TextDecoder().decode(bytes).trim();
  if (!isErrorLine(text) && !isErrorJson(attempt((): unknown => JSON.parse(text)))) return;
  const cause = 'this is the error page of a download, and holds no values';
  const hint = 'Restore the file.';
  throw new Failure({ stage: 'values', reason: 'InvalidValues', where: path, cause, hint, terminal: true });
}

/** One line whose key is a status code with its reason, or a sentence about an error. */
function isErrorLine(text: string): boolean {
  const [, key = '', value] = /^(\w[^:\n]*): (.+)$/.exec(text) ?? [];
  return (/^[45]/.test(key) && STATUS_CODES[key] === value) || (key.includes(' ') && /\berror\b/i.test(key));
}

function isErrorJson(value: unknown): boolean {
  if (!isMap(value) || !Object.keys(value).every((field) => ERROR_FIELD.test(field))) return false;
  const isStatus = (text: string): boolean => /^[45]\d\d\b/.test(text) || Object.values(STATUS_CODES).includes(text);
  return 'error' in value || 'errors' in value || Object.values(value).map(String).some(isStatus);
}
