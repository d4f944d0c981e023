import { closeSync, createReadStream, fstatSync, openSync, readSync } from 'node:fs';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { type Inflate, createInflate, inflateSync } from 'node:zlib';
import { type Delta, parseDelta, readSize } from './delta.ts';

export type PackEntry =
  | { kind: 'object'; type: string; content: Buffer }
  | { kind: 'delta'; baseId: string; delta: Delta }
  /** Its pieces must be read before the next entry. */
  | { kind: 'large-blob'; size: number; pieces: AsyncIterable<Buffer> }
  | { kind: 'over-limit' };

/** What `inflateSync` returns with the option `info`. */
type InflateInfo = { buffer: Buffer; engine: Inflate };

const STREAMED_BYTES = 2 ** 20;
/** By their numbers in a pack. Type 6, a delta that names its base by offset, is never asked for. */
const TYPES: Readonly<Record<number, string>> = { 1: 'commit', 2: 'tree', 3: 'blob', 4: 'tag', 7: 'delta' };
const ID_BYTES = 20;

/** Reads the entries of a pack (gitformat-pack(5)) and their real sizes, with only one in memory at a time. */
export class PackReader {
  /** The start of the next entry, which is known only once the entry before it has been read. */
  position = 12;
  private readonly file: number;
  private readonly length: number;

  constructor(private readonly path: string) {
    this.file = openSync(path, 'r');
    this.length = fstatSync(this.file).size;
  }

  countEntries(): number {
    const header = this.bytesAt(0, 12);
    if (header.length < 12 || header.toString('latin1', 0, 4) !== 'PACK') throw new Error('it is no pack');
    return header.readUInt32BE(8);
  }

  /** `countBytes` is called with each size before the data is inflated, and may throw. */
  async entryAt(start: number, maxBytes: number, countBytes: (size: number) => void): Promise<PackEntry> {
    const header = this.bytesAt(start, 32);
    const first = header.readUInt8(0);
    const type = TYPES[(first >> 4) & 7];
    if (type === undefined) throw new Error('it holds a kind of entry that was not asked for');
    const [high, headerLength] = first & 0x80 ? readSize(header, 1) : [0, 1];
    const size = high * 16 + (first & 15);
    const dataAt = start + headerLength + (type === 'delta' ? ID_BYTES : 0);
    countBytes(size);
    if (size > maxBytes) {
      // Only inflating shows where an entry ends.
      await finished(Readable.from(this.piecesAt(dataAt, size)).resume());
      return { kind: 'over-limit' };
    }
    if (type === 'blob' && size > STREAMED_BYTES)
      return { kind: 'large-blob', size, pieces: this.piecesAt(dataAt, size) };

    // Deflate adds an eighth at worst.
    const deflated = this.bytesAt(dataAt, size + (size >> 3) + 256);
    const options = { info: true, maxOutputLength: size + 1, chunkSize: size + 64 };
    const { buffer, engine } = inflateSync(deflated, options) as unknown as InflateInfo;
    if (buffer.length !== size) throw new Error('an object does not have the size that it claims');
    this.position = dataAt + engine.bytesWritten;
    if (type !== 'delta') return { kind: 'object', type, content: buffer };
    const delta = parseDelta(buffer);
    countBytes(delta.resultSize);
    if (Math.max(delta.baseSize, delta.resultSize) > maxBytes) return { kind: 'over-limit' };
    return { kind: 'delta', baseId: header.toString('hex', headerLength, headerLength + ID_BYTES), delta };
  }

  close(): void {
    closeSync(this.file);
  }

  private async *piecesAt(start: number, size: number): AsyncIterable<Buffer> {
    const source = createReadStream(this.path, { start });
    const inflate = createInflate({ chunkSize: 2 ** 18 });
    let seen = 0;
    try {
      for await (const chunk of source.on('error', (error) => inflate.destroy(error)).pipe(inflate)) {
        if ((seen += (chunk as Buffer).length) > size) throw new Error('an object is larger than it claims');
        yield chunk;
      }
      this.position = start + inflate.bytesWritten;
    } finally {
      source.destroy();
    }
  }

  private bytesAt(position: number, wanted: number): Buffer {
    const bytes = Buffer.allocUnsafe(Math.min(wanted, this.length - position));
    return bytes.subarray(0, readSync(this.file, bytes, 0, bytes.length, position));
  }
}
