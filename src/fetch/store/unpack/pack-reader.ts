import { closeSync, createReadStream, fstatSync, openSync, readSync } from 'node:fs';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { type Inflate, createInflate, inflateSync } from 'node:zlib';

export interface PackEntry {
  /** The entry's bytes in the pack. Undefined for a blob, and for an object that is too large to keep. */
  raw?: Buffer | undefined;
  /** The size of the object once unpacked. */
  size: number;
  /** For a delta, the size of its base. */
  baseSize?: number;
  /** The content of a blob that is not a delta. A large one is streamed, and must be read before the next entry. */
  blob?: Buffer | AsyncIterable<Buffer>;
}

/** What `inflateSync` returns with the option `info`. */
type InflateInfo = { buffer: Buffer; engine: Inflate };

const STREAMED_BYTES = 2 ** 20;
const BLOB = 3;
const OFS_DELTA = 6;
const REF_DELTA = 7;

/** Reads the entries of a pack (gitformat-pack(5)) and their real sizes, with only one in memory at a time. */
export class PackReader {
  private readonly file: number;
  private readonly length: number;
  private position = 12;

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
  async next(maxBytes: number, countBytes: (size: number) => void): Promise<PackEntry> {
    const start = this.position;
    const header = this.bytesAt(start, 32);
    const first = header.readUInt8(0);
    const type = (first >> 4) & 7;
    if (type === OFS_DELTA) throw new Error('it holds a kind of delta that was not asked for');
    const [high, headerLength] = first & 0x80 ? readSize(header, 1) : [0, 1];
    const size = high * 16 + (first & 15);
    const dataAt = headerLength + (type === REF_DELTA ? 20 : 0);
    countBytes(size);
    if (size > maxBytes) {
      // Only inflating shows where an entry ends.
      await finished(Readable.from(this.piecesAt(start + dataAt, size)).resume());
      return { size };
    }
    if (type === BLOB && size > STREAMED_BYTES) return { size, blob: this.piecesAt(start + dataAt, size) };

    // Deflate adds an eighth at worst.
    const window = this.bytesAt(start, dataAt + size + (size >> 3) + 256);
    const options = { info: true, maxOutputLength: size + 1, chunkSize: size + 64 };
    const { buffer, engine } = inflateSync(window.subarray(dataAt), options) as unknown as InflateInfo;
    const raw = window.subarray(0, dataAt + engine.bytesWritten);
    this.position += raw.length;
    if (type === BLOB) return { size, blob: buffer };
    if (type !== REF_DELTA) return { raw, size };
    const [baseSize, next] = readSize(buffer, 0);
    const [resultSize] = readSize(buffer, next);
    countBytes(resultSize);
    return { raw: Math.max(baseSize, resultSize) > maxBytes ? undefined : raw, size: resultSize, baseSize };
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

/** Reads a variable-length size: seven bits a byte, lowest first. */
function readSize(bytes: Buffer, start: number): [size: number, next: number] {
  let size = 0;
  for (let at = start; at < start + 8; at++) {
    const byte = bytes.readUInt8(at);
    size += (byte & 0x7f) * 128 ** (at - start);
    if (byte < 0x80) return [size, at + 1];
  }
  throw new Error('a size is malformed');
}
