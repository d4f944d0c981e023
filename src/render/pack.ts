import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Header, Pax } from 'tar';
import { mapInSlices } from '../host/concurrency.ts';

const BLOCK = 512;

/** A reproducible tar.gz, with no times or owners. `level` is the gzip level. */
export async function packFiles(files: ReadonlyMap<string, Uint8Array>, level: number): Promise<Uint8Array> {
  const blocks = await mapInSlices(files, ([path, bytes]) => {
    const header = Buffer.alloc(BLOCK);
    new Header({ path: 'file', type: 'File', mode: 0o644, size: bytes.length }).encode(header);
    return [new Pax({ path }).encode(), header, bytes, Buffer.alloc(-bytes.length & (BLOCK - 1))];
  });
  return promisify(gzip)(Buffer.concat([...blocks.flat(), Buffer.alloc(2 * BLOCK)]), { level });
}
