import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import { textAt } from '../../api/json.ts';
import { forEachInSlices } from '../../host/concurrency.ts';
import { invalid } from '../errors.ts';
import { MAX_INPUT_BYTES, MIB, tooLarge } from '../limits.ts';
import { packFiles } from '../pack.ts';
import { cleanPath } from '../paths.ts';

export type ChartFiles = Map<string, Uint8Array>;

const CHUNK_BYTES = 64 * 1024;
const FILE_TYPES = ['File', 'OldFile', 'ContiguousFile'];

/** The files of a packaged chart, without their top folder. Nested archives share one `budget`. */
export async function unpackChart(bytes: Uint8Array, where: string, budget: { bytes: number }): Promise<ChartFiles> {
  const broken = (cause: string): Error => invalid('InvalidChart', where, cause, 'Package it with helm package.');
  const tar = await promisify(gunzip)(bytes, { maxOutputLength: Math.max(budget.bytes, 1) }).catch((error: unknown) => {
    if (textAt(error, 'code') !== 'ERR_BUFFER_TOO_LARGE') throw broken('this is not a gzip file');
    throw tooLarge(where, `the packaged charts unpack to over ${MAX_INPUT_BYTES / MIB} MiB`);
  });
  budget.bytes -= tar.length;
  // The tar parser would unpack a second gzip layer with no size limit.
  if (tar[0] === 0x1f) throw broken('this is compressed twice');

  const files: ChartFiles = new Map();
  await new Promise((resolve, reject) => {
    const onReadEntry = (entry: ReadEntry): void => {
      const path = entry.path.replaceAll('\\', '/').split('/').slice(1).join('/');
      const chunks: Buffer[] = [];
      entry.on('data', (chunk) => chunks.push(chunk));
      if (!FILE_TYPES.includes(entry.type) || path === '') return;
      if (cleanPath(path) !== path) return reject(broken(`the entry ${entry.path} is not a plain path`));
      entry.on('end', () => files.set(path, Buffer.concat(chunks)));
    };
    const parser = new Parser({ strict: true, zstd: false, brotli: false, onReadEntry });
    parser.on('error', () => reject(broken('this is not a tar archive'))).on('end', resolve);
    const starts = Array.from({ length: Math.ceil(tar.length / CHUNK_BYTES) }, (_, index) => index * CHUNK_BYTES);
    forEachInSlices(starts, (start) => parser.write(tar.subarray(start, start + CHUNK_BYTES))).then(
      () => parser.end(),
      reject,
    );
  });
  return files;
}

export async function packChart(files: ChartFiles): Promise<Uint8Array> {
  // In a package, helm reads a backslash as a separator, so the file would get a path that was never checked.
  const odd = [...files.keys()].find((name) => name.includes('\\'));
  if (odd !== undefined) throw invalid('InvalidChart', odd, 'the name of this file holds a backslash', 'Rename it.');
  return packFiles(new Map([...files].map(([name, bytes]) => [`chart/${name}`, bytes])), 1);
}
