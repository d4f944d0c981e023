/** The two kinds of instruction in a git delta (gitformat-pack(5)) differ in this bit. */
const COPY_FROM_BASE = 0x80;
const DEFAULT_COPY_BYTES = 0x10000;

export interface Delta {
  baseSize: number;
  resultSize: number;
  instructions: Buffer;
}

export function parseDelta(bytes: Buffer): Delta {
  const [baseSize, next] = readSize(bytes, 0);
  const [resultSize, start] = readSize(bytes, next);
  return { baseSize, resultSize, instructions: bytes.subarray(start) };
}

export function applyDelta(base: Buffer, { baseSize, resultSize, instructions }: Delta): Buffer {
  const result = Buffer.alloc(resultSize);
  let filled = 0;
  let at = 0;
  const append = (source: Buffer, offset: number, size: number): void => {
    if (size === 0 || offset + size > source.length || filled + size > resultSize) throw malformedDelta();
    filled += source.copy(result, filled, offset, offset + size);
  };
  /** Reads a little-endian number, of which only the bytes whose bits are set in `present` are stored. */
  const readOperand = (present: number): number => {
    let value = 0;
    for (let byte = 0; byte < 4; byte++) if (present & (1 << byte)) value += (instructions[at++] ?? 0) * 256 ** byte;
    return value;
  };

  while (at < instructions.length) {
    const instruction = instructions.readUInt8(at++);
    if (instruction & COPY_FROM_BASE) {
      const offset = readOperand(instruction & 0b1111);
      append(base, offset, readOperand((instruction >> 4) & 0b111) || DEFAULT_COPY_BYTES);
    } else {
      // The instruction is the number of literal bytes that follow it.
      append(instructions, at, instruction);
      at += instruction;
    }
  }
  if (base.length !== baseSize || filled !== resultSize || at > instructions.length) throw malformedDelta();
  return result;
}

/** Reads a variable-length size: seven bits a byte, lowest first. */
export function readSize(bytes: Buffer, start: number): [size: number, next: number] {
  let size = 0;
  for (let at = start; at < start + 8; at++) {
    const byte = bytes.readUInt8(at);
    size += (byte & 0x7f) * 128 ** (at - start);
    if (byte < 0x80) return [size, at + 1];
  }
  throw new Error('a size is malformed');
}

function malformedDelta(): Error {
  return new Error('a delta is malformed');
}
