import { Failure } from '../../api/failure.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';

/** The texts of a Secret to redact: each value and, if the value is a YAML document, its scalars. */
export function secretTextsOf(data: ReadonlyMap<string, Buffer>): string[] {
  const texts = [...data.values()].flatMap((bytes) => {
    const text = bytes.toString();
    return [text, ...documentsIn(text).flatMap(leavesOf)];
  });
  return [...new Set(texts.flatMap((text) => [text, text.trim()]))].filter((text) => text.trim() !== '');
}

function documentsIn(text: string): unknown[] {
  try {
    return parseYamlDocuments(text, '').flatMap(({ value }) => (typeof value === 'object' ? [value] : []));
  } catch (error) {
    if (error instanceof Failure) return [];
    throw error;
  }
}

/** Booleans are left out: hiding every "true" would garble messages and keep nothing secret. */
export function leavesOf(value: unknown): string[] {
  if (typeof value === 'string' || typeof value === 'number') return [String(value)];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(leavesOf) : [];
}
