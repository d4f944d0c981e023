import { type JsonWebKey, createHash, createPublicKey, verify } from 'node:crypto';
import { fingerprintOf, readStrings, writeStrings } from '../ssh/encoding.ts';

const MAGIC = Buffer.from('SSHSIG');
const EMPTY = Buffer.alloc(0);
/** A public key, or a line of an allowed_signers file. Other options restrict a key, so a line with one is refused. */
const KEY_LINE =
  /^(?:[^\s=@][^\s=]*\s+)?(?:namespaces="git"\s+)?(?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\d+)\s+(AAAA\S+)/;
const CURVES = new Map([
  ['ecdsa-sha2-nistp256', { crv: 'P-256', hash: 'sha256', bytes: 32 }],
  ['ecdsa-sha2-nistp384', { crv: 'P-384', hash: 'sha384', bytes: 48 }],
  ['ecdsa-sha2-nistp521', { crv: 'P-521', hash: 'sha512', bytes: 66 }],
]);

/** Undefined if a line is not a supported public key. */
export function readSshKeys(text: string): Buffer[] | undefined {
  const lines = text.split('\n').map((line) => line.trim());
  const keys = lines
    .filter((line) => line !== '' && !line.startsWith('#'))
    .map((line) => (/^(\S+\s+)?cert-authority\s/i.test(line) ? undefined : KEY_LINE.exec(line)?.[1]));
  return keys.every((key) => key !== undefined) ? keys.map((key) => Buffer.from(key, 'base64')) : undefined;
}

/** Checks a signature in the format of OpenSSH's PROTOCOL.sshsig. Returns why it is rejected, if it is. */
export function checkSshSignature(
  armored: string,
  payload: Uint8Array,
  trusted: readonly Buffer[],
): string | undefined {
  const blob = Buffer.from(armored.replace(/-----[A-Z ]+-----/g, ''), 'base64');
  const [key, namespace, , hash = EMPTY, signature] = readStrings(blob.subarray(MAGIC.length + 4));
  if (!key || !signature || !/^sha(256|512)$/.test(hash.toString()) || namespace?.toString() !== 'git') {
    return 'has an SSH signature that is malformed or not meant for git';
  }
  if (!trusted.some((other) => other.equals(key))) {
    return `is signed by the SSH key ${fingerprintOf(key)}, which is not among the keys`;
  }
  const digest = createHash(hash.toString()).update(payload).digest();
  const signed = Buffer.concat([MAGIC, writeStrings([namespace, EMPTY, hash, digest])]);
  return verifyBytes(key, signature, signed) ? undefined : 'does not match its SSH signature';
}

function verifyBytes(publicKey: Buffer, signature: Buffer, signed: Buffer): boolean {
  const [type, first = EMPTY, second = EMPTY] = readStrings(publicKey);
  const [algorithm, bytes = EMPTY] = readStrings(signature);
  const check = (hash: string | null, jwk: JsonWebKey, raw: Buffer): boolean =>
    verify(hash, signed, { key: createPublicKey({ key: jwk, format: 'jwk' }), dsaEncoding: 'ieee-p1363' }, raw);
  const text = (part: Buffer): string => part.toString('base64url');

  if (type?.toString() === 'ssh-ed25519') return check(null, { kty: 'OKP', crv: 'Ed25519', x: text(first) }, bytes);
  const rsaHash = /^rsa-sha2-(256|512)$/.exec(algorithm?.toString() ?? '')?.[1];
  if (type?.toString() === 'ssh-rsa' && rsaHash !== undefined) {
    return check(`sha${rsaHash}`, { kty: 'RSA', e: text(first), n: text(second) }, bytes);
  }
  const curve = CURVES.get(type?.toString() ?? '');
  if (!curve) return false;
  const [x, y] = [second.subarray(1, 1 + curve.bytes), second.subarray(1 + curve.bytes)];
  const numbers = readStrings(bytes).map((number) =>
    Buffer.concat([Buffer.alloc(curve.bytes), number]).subarray(-curve.bytes),
  );
  return check(curve.hash, { kty: 'EC', crv: curve.crv, x: text(x), y: text(y) }, Buffer.concat(numbers));
}
