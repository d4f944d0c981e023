import { canonicalJson, isMap } from '../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { MASK, type Redact } from '../redact.ts';
import { COPIES, isSourceUrl, maskedSourceUrl } from '../redact/credentials.ts';

const FIELD_NAME = /^[a-zA-Z]+$/;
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
  const isSecret = kindKeyOf(object) === 'Secret';
  const hidden = (value: unknown): string => masking.maskFor(canonicalJson(value));
  const mask = (value: unknown, path: readonly string[]): unknown => {
    const [top = '', field = '', key = ''] = path;
    if (path.length === 1 && ['apiVersion', 'kind'].includes(top)) return value;
    if (path.length === 2 && top === 'metadata' && ['name', 'namespace'].includes(field)) {
      return typeof value === 'string' ? maskedText(value, masking.redactName, masking) : value;
    }
    if (value === undefined) return value;
    // The redactor no longer knows the secrets of an older copy.
    if (top === 'metadata' && field === 'annotations' && COPIES.includes(key)) return hidden(value);
    const holdsData = isSecret && ['data', 'stringData'].includes(top);
    if (holdsData && (path.length > 1 || (value !== null && !isMap(value)))) return hidden(value);
    if (Array.isArray(value)) return value.map((item, index) => mask(item, [...path, String(index)]));
    if (isMap(value)) {
      const isField = (name: string): boolean =>
        FIELD_NAME.test(name) &&
        !USER_MAPS.includes(path.at(-1) ?? '') &&
        (name.length < MIN_SECRET_KEY_LENGTH || masking.redact(name) !== MASK);
      const shown = (name: string): string =>
        holdsData || isField(name) ? name : maskedText(name, masking.redact, masking);
      return Object.fromEntries(
        Object.entries(value).map(([name, item]) => [shown(name), mask(item, [...path, name])]),
      );
    }
    if (typeof value !== 'string' && typeof value !== 'number') return value;
    const redact: Redact = isSourceUrl(path) ? (url) => masking.redact(maskedSourceUrl(url)) : masking.redact;
    const text = maskedText(String(value), redact, masking);
    return text === String(value) ? value : text;
  };
  return mask(object, []) as KubeObject;
}

function maskedText(text: string, redact: Redact, masking: Masking): string {
  const redacted = redact(text);
  if (redacted === text) return text;
  const [lines, originals] = [redacted.split('\n'), text.split('\n')];
  // Masking a multi-line secret joins its lines, and the lines then no longer correspond.
  const originalOf = (index: number): string => (lines.length === originals.length ? (originals[index] ?? '') : text);
  return lines.map((line, index) => line.replaceAll(MASK, () => masking.maskFor(originalOf(index)))).join('\n');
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
