import { isMap, type JsonMap } from '../../api/json.ts';

/** Keys and list indexes from the top of an object. */
export type Path = readonly string[];

export function parsePointer(pointer: string): Path {
  return pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function formatPath(path: Path): string {
  return path
    .map((key) => (/^\d+$/.test(key) ? `[${key}]` : /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`))
    .join('')
    .replace(/^\./, '');
}

export function isWithin(path: Path, ancestor: Path): boolean {
  return ancestor.every((key, depth) => path[depth] === key);
}

export function overlaps(a: Path, b: Path): boolean {
  return isWithin(a, b) || isWithin(b, a);
}

/** A copy with the value at `path` replaced, or removed if `value` is undefined. Missing parents are left missing. */
export function withValueAt<T>(root: T, [key, ...rest]: Path, value: unknown): T {
  if (key === undefined) return value as T;
  if (Array.isArray(root)) {
    const items = root.map((item: unknown, index) => (String(index) === key ? withValueAt(item, rest, value) : item));
    return items.filter((item) => item !== undefined) as T;
  }
  if (!isMap(root) || (rest.length > 0 && !Object.hasOwn(root, key))) return root;
  const copy: JsonMap = { ...root, [key]: withValueAt(root[key], rest, value) };
  if (copy[key] === undefined) delete copy[key];
  return copy as T;
}
