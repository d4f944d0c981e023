// The files in this folder run inside QuickJS, which has the language's built-ins and nothing of Node.

/** Ends a render with a message for the author of the template. */
export class TemplateError extends Error {
  constructor(
    readonly kind: ErrorKind,
    message = '',
  ) {
    super(message);
  }
}

export type ErrorKind = 'missing' | 'explicit' | 'thrown' | 'memory' | 'depth';

export interface Setup {
  nonce: string;
  globals: Record<string, unknown>;
}

/** A printed value. JSON keeps its type when it stands alone, and is inserted as text within a string. */
export type Printed = string | { json: string };

/** The text of a printed value within a string. Undefined for null. */
export function printedText(printed: Printed): string | undefined {
  if (typeof printed === 'string') return printed;
  return printed.json === 'null' ? undefined : printed.json;
}

/** `printed` holds the values that are new since the last outcome. */
export type Outcome = { yaml: string; printed: Printed[] } | GuestError;

export interface GuestError {
  kind: ErrorKind;
  message: string;
  /** An index into the host's list of source locations. */
  site: number;
}

/** Everything that the sandbox can call on the host. Arguments and results are passed as JSON. */
export interface HostCalls {
  /** Resolves `name` from the template at `from`. Null if an optional template is missing. */
  findTemplate(name: string, from: string, optional: boolean): string | null;
  compile(path: string | null): string;
  readFile(name: string, site: number): string;
  toYaml(json: string): string;
  fromYaml(text: string): unknown;
  sha256(text: string): string;
  slug(text: string, maxLength?: number): string;
  b64encode(text: string): string;
  b64decode(text: string): string;
}

/** Replaces a printed value in the YAML. It parses as a plain scalar, and the nonce keeps values from forging it. */
export function placeholder(nonce: string, index: number | string): string {
  return `T${nonce}${index}_`;
}

export function placeholderPattern(nonce: string): RegExp {
  return new RegExp(placeholder(nonce, '(\\d+)'), 'g');
}

const SITE_MARK_START = '\u0001';
export const SITE_MARKS = new RegExp(`${SITE_MARK_START}(\\d+);`, 'g');

/** Marks a line of output with the source location that wrote it. */
export function siteMark(site: number): string {
  return SITE_MARK_START + site + ';';
}

/** The mark goes after the indentation, so that trim and indent still work. */
export function withSiteMark(text: string, site: number): string {
  const start = text.length - text.trimStart().length;
  if (start === text.length || text[start] === SITE_MARK_START) return text;
  return text.slice(0, start) + siteMark(site) + text.slice(start);
}
