// Flux substitutes in an object's YAML text and parses the result. Here each scalar is read again on its own, which
// gives the same types, and lets no value reach beyond its scalar.
import { Failure } from '../../api/failure.ts';
import { isMap } from '../../api/json.ts';
import { groupOf, type KubeObject } from '../../api/object.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';

export type Path = readonly (string | number)[];

/** What Go's YAML writer puts in quotes or in a block: syntax at the start or within, outer spaces, unusual characters. */
const NEEDS_QUOTES =
  /^([ #,[\]{}&*!|>'"%@`]|[-?]( |$)|---|\.\.\.)|:( |$)| #| $|[^ -~\u00a0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]/;
/** A quoted text or a flow collection on one line, or one word that may be a number, a boolean or null. */
const MAY_BE_TYPED = /^(["'[{].*|[\w.+~-]*)$/;
const TEXT_MAPS = new Set<unknown>(['labels', 'annotations', 'matchLabels', 'nodeSelector']);
const DATA_MAPS = new Set<unknown>(['data', 'stringData', 'binaryData']);

export function isWrittenPlain(text: string): boolean {
  return !NEEDS_QUOTES.test(text);
}

/** What a plain scalar means once it holds this text. What would be a map, a comment or no YAML at all stays text. */
export function readPlain(substituted: string, onlyText: boolean): unknown {
  const text = withoutOuterSpace(substituted);
  if (!MAY_BE_TYPED.test(text) || (onlyText && !/^["']/.test(text))) return text;
  try {
    const [document] = parseYamlDocuments(`value: ${text}`, '');
    const value = isMap(document?.value) ? document.value.value : undefined;
    return value === undefined || hasKeys(value) ? text : value;
  } catch (error) {
    if (error instanceof Failure) return text;
    throw error;
  }
}

/** Whether the API server takes only a string in this field, where a port or `true` must therefore stay text. */
export function takesOnlyText({ apiVersion, kind }: KubeObject, path: Path): boolean {
  const [field, parent, list] = [path.at(-1), path.at(-2), path.at(-3)];
  if (path[0] === 'metadata') return path.length > 2 || field === 'name' || field === 'namespace';
  const group = groupOf(apiVersion);
  if (!['', 'apps', 'batch'].includes(group) || kind === 'ControllerRevision') return false;
  if (path.length === 2 && DATA_MAPS.has(parent)) return true;
  if (TEXT_MAPS.has(parent) || (kind === 'Service' && parent === 'selector')) return true;
  return parent === 'args' || parent === 'command' || (list === 'env' && field === 'value');
}

export function withoutOuterSpace(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && ' \t\r'.includes(text.charAt(start))) start++;
  while (start < end && ' \t\r'.includes(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

function hasKeys(value: unknown): boolean {
  return Array.isArray(value) ? value.some(hasKeys) : isMap(value) && Object.keys(value).length > 0;
}
