import type { Access } from '../net/access.ts';
import { problem } from '../problem.ts';
import { DELIMITER, FLUSH, packet } from './packets.ts';
import { type GitTarget, isUnder } from './refs.ts';

/** The messages of gitprotocol-v2(5), and of gitprotocol-pack(5) for hosts that lack version 2. */
export interface Dialect {
  version: 0 | 2;
  features: ReadonlySet<string>;
}

export interface PackWish {
  want: string;
  /** Commits whose files are all here, though their parents may not be. */
  haves: readonly string[];
  /** Larger files may be left out. */
  fileBytes: number;
}

/** A way to reach git-upload-pack. */
export interface Wire {
  readonly access: Access;
  /** Returns lines that list at least the refs under these prefixes. */
  listRefs(prefixes: readonly string[]): Promise<string[]>;
  /** Passes the packets of the response to `read`, which may be called again after a failure. */
  requestPack(wish: PackWish, read: (packets: AsyncIterable<Buffer>) => Promise<void>): Promise<void>;
}

export function dialectOf(advertisement: readonly string[], { url }: Access): Dialect {
  const version = advertisement.includes('version 2') ? 2 : 0;
  const ofFetch = advertisement.find((line) => line.startsWith('fetch='))?.slice('fetch='.length) ?? '';
  const [, ofFirstRef = ''] = advertisement.find((line) => line.includes('\0'))?.split('\0') ?? [];
  const features = new Set(version === 2 ? [...advertisement, ...ofFetch.split(' ')] : ofFirstRef.split(' '));
  if (!features.has('object-format=sha256')) return { version, features };
  const cause = `${url.href} names its objects by SHA-256, which is not supported`;
  throw problem('UnsupportedRepository', cause, 'Use a repository in the default format.');
}

export function listRefsRequest(prefixes: readonly string[]): string {
  const options = ['peel', ...prefixes.map((prefix) => `ref-prefix ${prefix}`)];
  return packet('command=ls-refs') + DELIMITER + options.map(packet).join('') + FLUSH;
}

/** Reads the refs of either version. A host may ignore the prefixes, so they are applied here too. */
export function parseRefs(lines: readonly string[], prefixes: readonly string[]): Map<string, GitTarget> {
  const refs = new Map<string, GitTarget>();
  for (const line of lines) {
    const [, id, name, attributes = ''] = /^([0-9a-f]{40}) ([^ \0]+)(.*)/.exec(line) ?? [];
    if (id === undefined || name === undefined || !isUnder(prefixes, name)) continue;
    if (name.endsWith('^{}')) {
      const tag = refs.get(name.slice(0, -3));
      if (tag) tag.revision = id;
    } else {
      refs.set(name, { name, id, revision: / peeled:([0-9a-f]{40})/.exec(attributes)?.[1] ?? id });
    }
  }
  return refs;
}

/**
 * Asks for one commit with no history, as changes to the commits at hand. `ofs-delta` is left out on purpose: deltas
 * then name their base by id, which lets the pack be unpacked a slice at a time.
 */
export function packRequest({ version, features }: Dialect, { want, haves, fileBytes }: PackWish): string {
  const bounds = [
    ...(features.has('shallow') ? [...haves.map((commit) => `shallow ${commit}`), 'deepen 1'] : []),
    ...(features.has('filter') ? [`filter blob:limit=${fileBytes + 1}`] : []),
  ];
  const offers = [...haves.map((commit) => `have ${commit}`), 'done'];
  const packets = (lines: string[]): string => lines.map(packet).join('');
  if (version === 2) {
    const lines = ['thin-pack', 'no-progress', `want ${want}`, ...bounds, ...offers];
    return packet('command=fetch') + DELIMITER + packets(lines) + FLUSH;
  }
  const wished = ['multi_ack_detailed', 'side-band-64k', 'thin-pack', 'no-progress', 'shallow', 'filter'];
  const agreed = wished.filter((feature) => features.has(feature));
  return packets([`want ${want} ${agreed.join(' ')}`, ...bounds]) + FLUSH + packets(offers);
}
