import { canonicalJson, isMap, type JsonMap } from '../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { MASK, type Redact } from '../redact.ts';
import { COPIES, isSourceUrl, maskedSourceUrl } from '../redact/credentials.ts';

const FIELD_NAME = /^[a-zA-Z]+$/;
const SECRET_DATA = ['data', 'stringData'];
const SECRET_IN_TEXT = /\bkind["']? *: *["']?Secret\b/;
/** Maps whose keys are the user's own. */
const USER_MAPS = ['labels', 'annotations', 'data', 'matchLabels', 'selector', 'nodeSelector'];
/** A secret of fewer letters may be the name of a field by chance. */
const MIN_SECRET_KEY_LENGTH = 12;

interface Masking {
  redact: Redact;
  /** Redacts the object's name and namespace. */
  redactName: Redact;
  /** The placeholder for a hidden text. */
  maskFor(hidden: string): string;
}

/** Hides a Secret's values, and any text elsewhere that `redact` recognises. */
export function maskedObject(object: KubeObject, masking: Masking): KubeObject {
  const steps = maskingSteps(object, masking);
  let step = steps.next();
  while (!step.done) step = steps.next();
  return step.value;
}

/** The same, one field at a time. Each text that is to be redacted is yielded just before. */
export function* maskingSteps(object: KubeObject, masking: Masking): Generator<string | undefined, KubeObject> {
  const isSecret = kindKeyOf(object) === 'Secret';
  const result = {} as KubeObject;
  const waiting: { original: object; copy: object; parent: readonly string[] }[] = [
    { original: object, copy: result, parent: [] },
  ];
  for (let next = waiting.pop(); next !== undefined; next = waiting.pop()) {
    const { original, copy, parent } = next;
    const holdsData = isSecret && SECRET_DATA.includes(parent[0] ?? '');
    for (const name of Object.keys(original)) {
      const path = [...parent, name];
      let value = (original as JsonMap)[name];
      const isHidden = value !== undefined && (isHiddenWhole(value, path, isSecret) || isInnerSecret(original, path));
      yield !isHidden && typeof value === 'string' ? value : undefined;
      if (isHidden) {
        value = masking.maskFor(canonicalJson(value));
      } else if (typeof value === 'object' && value !== null) {
        const inner = Array.isArray(value) ? [] : {};
        waiting.push({ original: value, copy: inner, parent: path });
        value = inner;
      } else {
        value = maskedScalar(value, path, masking);
      }
      const isShown = holdsData || Array.isArray(original) || isField(name, parent, masking);
      const key = isShown ? name : maskedText(name, masking.redact, masking);
      // An assignment would take the key `__proto__` for the prototype.
      Object.defineProperty(copy, key, { value, enumerable: true, writable: true, configurable: true });
    }
  }
  return result;
}

function isHiddenWhole(value: unknown, [top = '', field, key = '']: readonly string[], isSecret: boolean): boolean {
  // The redactor no longer knows the secrets of an older copy.
  if (top === 'metadata' && field === 'annotations' && COPIES.includes(key)) return true;
  return isSecret && SECRET_DATA.includes(top) && (field !== undefined || (value !== null && !isMap(value)));
}

/** A Secret inside another object, such as in an App's values or inline files, which the redactor knows only once it is rendered. */
function isInnerSecret(holder: object, path: readonly string[]): boolean {
  const [name = '', fields] = [path.at(-1), holder as JsonMap];
  if (path.at(-3) === 'inline' && path.at(-2) === 'paths') return SECRET_IN_TEXT.test(String(fields[name]));
  return path.length > 1 && fields.kind === 'Secret' && SECRET_DATA.includes(name);
}

function isField(name: string, parent: readonly string[], { redact }: Masking): boolean {
  return (
    FIELD_NAME.test(name) &&
    !USER_MAPS.includes(parent.at(-1) ?? '') &&
    (name.length < MIN_SECRET_KEY_LENGTH || redact(name) !== MASK)
  );
}

function maskedScalar(value: unknown, path: readonly string[], masking: Masking): unknown {
  const [top = '', field = ''] = path;
  if (path.length === 1 && ['apiVersion', 'kind'].includes(top)) return value;
  if (path.length === 2 && top === 'metadata' && ['name', 'namespace'].includes(field)) {
    return typeof value === 'string' ? maskedText(value, masking.redactName, masking) : value;
  }
  if (typeof value !== 'string' && typeof value !== 'number') return value;
  const redact: Redact = isSourceUrl(path) ? (url) => masking.redact(maskedSourceUrl(url)) : masking.redact;
  const text = maskedText(String(value), redact, masking);
  return text === String(value) ? value : text;
}

function maskedText(text: string, redact: Redact, masking: Masking): string {
  const redacted = redact(text);
  if (redacted === text) return text;
  const [lines, originals] = [redacted.split('\n'), text.split('\n')];
  const withMasks = (part: string, original: string): string =>
    part.includes(MASK) ? part.split(MASK).join(masking.maskFor(original)) : part;
  // Masking a multi-line secret joins its lines, and the lines then no longer correspond.
  if (lines.length !== originals.length) return withMasks(redacted, text);
  return lines.map((line, index) => withMasks(line, originals[index] ?? '')).join('\n');
}

/** Masks a removed value that a secret replaces: it is probably the old secret, which the redactor does not know. */
export function withPredecessorsMasked(lines: readonly string[]): string[] {
  const masked = [...lines];
  /** For a block's added lines: the text before the first mask, and the number of masks. */
  const leads = new Map<string, number>();
  const lengths = new Set<number>();
  // Within a block of changes the added lines come last.
  for (const [index, line] of [...lines.entries()].reverse()) {
    // A value may need quotes on one side only.
    const text = line.slice(1).replace(/(?<=[:-] )"/, '');
    const [lead = '', ...rest] = text.split(MASK);
    if (line.startsWith(' ')) for (const known of [leads, lengths]) known.clear();
    if (line.startsWith('+') && rest.length > 0) {
      leads.set(lead, Math.max(rest.length, leads.get(lead) ?? 0));
      lengths.add(lead.length);
    }
    if (!line.startsWith('-') || rest.length >= (leads.get(lead) ?? Infinity)) continue;
    const shared = [...lengths].filter((length) => leads.has(text.slice(0, length)));
    if (shared.length > 0) masked[index] = `-${text.slice(0, Math.min(...shared))}${MASK}`;
  }
  return masked;
}
