// Text formatting shared by the command line and the web page. The browser loads this file, so it imports nothing.

const UNITS = [
  ['y', 365 * 86_400],
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

/** Formats a duration such as `90s` or `3d`. Like kubectl, uses the largest unit that fits at least twice. */
export function spanOf(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [unit, size] = UNITS.find(([, length]) => seconds >= 2 * length) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

export function ago(time: string, now: number): string {
  return `${spanOf(now - Date.parse(time))} ago`;
}

/** Shortens commit ids and digests to seven digits, and leaves versions unchanged. */
export function shortRevision(revision: string): string {
  return revision.replace(/\b([0-9a-f]{7})[0-9a-f]{25,57}\b/g, '$1');
}

/** The images of a deploy, each as `NAME:TAG@DIGEST`, without its registry and with a short digest. */
export function shortImages(images: readonly string[] = []): string {
  return images.map((image) => image.replace(/^.*\//, '').replace(/@\w+:(\w{7})\w*$/, '@$1')).join(', ');
}

/** A revision, followed by the images that were deployed with it. */
export function shortVersion({ revision, images }: { revision: string; images?: readonly string[] }): string {
  return shortRevision(revision) + (images?.length ? ` with ${shortImages(images)}` : '');
}

/** Whether `text` names the revision. Each commit id or digest may be shortened to seven digits or more. */
export function namesRevision(text: string, revision: string): boolean {
  const [given, parts] = [text.split(','), revision.split(',')];
  const fits = (part: string, index: number, short = given[index] ?? ''): boolean =>
    short === shortRevision(part) || (part.startsWith(short) && short.length >= shortRevision(part).length);
  return given.length === parts.length && parts.every((part, index) => fits(part, index));
}

/** Compares by code units, so that the order does not depend on the locale. */
export function compareText(a = '', b = ''): number {
  return Number(a > b) - Number(a < b);
}

/** Lists up to `most` items, and says how many more there are. */
export function someOf(items: readonly string[], most: number, separator = ', '): string {
  return items.slice(0, most).join(separator) + (items.length > most ? ` and ${items.length - most} more` : '');
}

/** As in `1 folder` and `3 folders`. */
export function counted(count: number | string, noun: string): string {
  return `${count} ${noun}${Number(count) === 1 ? '' : 's'}`;
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

const FOUND_THINGS: Readonly<Record<string, string>> = { pullRequests: 'pull request', imageTag: 'image' };

/** What a generator looked for and found, as in `values.apps: 3 folders found (apps/*)`. */
export function foundLine(found: { targetPath: string; kind: string; query: string; count: number }): string {
  const { targetPath, kind, query, count } = found;
  const things = counted(count || 'no', FOUND_THINGS[kind] ?? kind.replace(/s$/, ''));
  return `values.${targetPath}: ${things} found (${query})`;
}

/** The items that the status lists, and how many it leaves out. */
export function foundItems({ items, count }: { items: readonly string[]; count: number }): string[] {
  return count > items.length ? [...items, `and ${count - items.length} more`] : [...items];
}

export function contactLine({ name, email, url }: { name?: string; email?: string; url?: string }): string {
  return [name, email && `<${email}>`, url].filter(Boolean).join(' ');
}

/** `Kind/name`, followed by the namespace if that differs from `usual`. */
export function objectLabel(object: { kind: string; namespace?: string; name: string }, usual?: string): string {
  const { kind, namespace, name } = object;
  return `${kind}/${name}${namespace && namespace !== usual ? ` in ${namespace}` : ''}`;
}

const LOG_INTRO = '. Its log ends:\n';

/** A log comes last in a message, since nothing marks where it ends. */
export function withLog(text: string, log: string | undefined): string {
  return log === undefined ? text : text.replace(/\.$/, '') + LOG_INTRO + log;
}

/** The two parts of what `withLog` made. */
export function splitLog(message: string): [text: string, log: string | undefined] {
  const at = message.indexOf(LOG_INTRO);
  return at < 0 ? [message, undefined] : [message.slice(0, at), message.slice(at + LOG_INTRO.length).trimEnd()];
}

/** Also takes a message that was put on one line. */
export function withoutLog(message: string): string {
  return message.replace(/\. Its log ends:\s.*/s, '');
}

/** Adds to the end of a message's own words, before any log. */
export function extended(message: string, addition: string): string {
  const [text, log] = splitLog(message);
  return withLog(text + addition, log);
}
