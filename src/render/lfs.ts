import { isMap } from '../api/json.ts';
import { describeObject, idOf, kindKeyOf, type RenderedObject } from '../api/object.ts';
import { invalid } from './errors.ts';

const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n(.*\r?\n)*?oid sha256:/;
/** A pointer has at most 1,024 bytes, which base64 makes longer. */
const MAX_LENGTH = 1400;

/** A pointer for a file that nothing uses does no harm, so pointers are looked for where files end up. */
export function refuseLfsPointers(objects: readonly RenderedObject[]): void {
  for (const { manifest, origin } of objects) {
    if (!['ConfigMap', 'Secret'].includes(kindKeyOf(manifest))) continue;
    const maps = [manifest.data, manifest.stringData, manifest.binaryData].filter(isMap);
    const [key] = maps.flatMap((map) => Object.entries(map)).find(([, value]) => isPointer(value)) ?? [];
    if (key === undefined) continue;
    const cause = `${key} in ${describeObject(idOf(manifest))} is a Git LFS pointer, not the file that it stands for`;
    throw invalid('LfsPointer', origin, cause, 'Towline does not fetch from Git LFS: commit the file itself.');
  }
}

function isPointer(value: unknown): boolean {
  if (typeof value !== 'string' || value.length > MAX_LENGTH) return false;
  return POINTER.test(value) || POINTER.test(Buffer.from(value, 'base64').toString('latin1'));
}
