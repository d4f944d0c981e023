import type { SourceSpec } from '../api/spec/sources.ts';
import { invalid } from './problem.ts';

/** Normalizes a path from the spec for a FileTree. A leading `/` means the top of the source. */
export function cleanPath(path: string, where: string): string {
  const names = path.split('/').filter((name) => name !== '' && name !== '.');
  if (names.includes('..') || path.includes('\0')) {
    const cause = `the path ${JSON.stringify(path)} holds ${names.includes('..') ? '".."' : 'a NUL character'}`;
    throw invalid('InvalidPath', cause, 'Write it from the top of the repository or archive downwards.', where);
  }
  return names.join('/');
}

/** The mount path of each source. Paths may not nest, since one source would hide files of the other. */
export function mountsOf(sources: readonly SourceSpec[]): string[] {
  const mounts: string[] = [];
  for (const [index, { path }] of sources.entries()) {
    const where = `spec.fetch[${index}].path`;
    const mount = cleanPath(path ?? (sources.length === 1 ? '' : String(index)), where);
    const other = mounts.findIndex((earlier) => contains(earlier, mount) || contains(mount, earlier));
    if (other >= 0) {
      const cause = `"${mount || '.'}" overlaps "${mounts[other] || '.'}", the path of spec.fetch[${other}]`;
      throw invalid('PathClash', cause, 'Give each source a folder of its own.', where);
    }
    mounts.push(mount);
  }
  return mounts;
}

function contains(outer: string, inner: string): boolean {
  return outer === '' || `${inner}/`.startsWith(`${outer}/`);
}
