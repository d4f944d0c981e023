const MIB = 2 ** 20;

export const DEFAULT_LIMITS = {
  /** One file that is read. */
  fileBytes: 16 * MIB,
  /** Files and folders below a folder that is listed. */
  files: 50_000,
  /** The depth of nested folders. */
  depth: 64,
  /** A remote's list of refs or tags. */
  refsBytes: 32 * MIB,
  /** A Helm repository's index. */
  indexBytes: 64 * MIB,
  /** One download, as sent. */
  downloadBytes: 512 * MIB,
  /** One download, unpacked. */
  unpackedBytes: 2048 * MIB,
  /** Git objects in one download. */
  objects: 500_000,
  /** Bases of deltas that a download has yet to bring. Git itself sends each base before its deltas. */
  awaitedBases: 100_000,
  /** Files and folders in an archive or image. */
  entries: 100_000,
  /** Submodules that are read for one commit, at any depth. */
  submodules: 100,
  /** How long a host may send nothing. */
  silenceMs: 20_000,
  /** One poll, from start to end. */
  pollMs: 60_000,
  /** One download, and separately its unpacking. */
  downloadMs: 300_000,
  /** How long a source stays cached after its last use. */
  unusedMs: 60_000,
};

export type Limits = typeof DEFAULT_LIMITS;

export function describeBytes(bytes: number): string {
  return bytes >= MIB ? `${Math.round(bytes / MIB)} MiB` : `${bytes} bytes`;
}
