import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { openPromise } from 'yauzl';
import type { ArchiveLimits, Entries } from './entry.ts';

const FILE_TYPE = 0o170000;
const LINK = 0o120000;

export async function* readZip(file: string, limits: ArchiveLimits): Entries {
  // TreeBuilder checks the names. yauzl verifies that each entry has its declared size.
  const zip = await openPromise(file, { decodeStrings: false });
  for await (const entry of zip.eachEntry()) {
    const path = entry.fileNameRaw.toString().replaceAll('\\', '/');
    limits.countBytes(entry.uncompressedSize);
    if (path.endsWith('/')) {
      yield { kind: 'folder', path };
    } else if (entry.uncompressedSize > limits.fileBytes) {
      yield { kind: 'file', path, content: undefined };
    } else {
      const content = await buffer(await zip.openReadStreamPromise(entry));
      if (crc32(content) !== entry.crc32) throw new Error('a file in it fails its checksum');
      const isLink = ((entry.externalFileAttributes >>> 16) & FILE_TYPE) === LINK;
      yield isLink ? { kind: 'link', path, target: content.toString() } : { kind: 'file', path, content };
    }
  }
}
