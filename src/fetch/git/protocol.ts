import { forEachInSlices } from '../../host/concurrency.ts';
import type { Access } from '../net/access.ts';
import { problem } from '../problem.ts';
import { DELIMITER, FLUSH, type PacketReader, packet } from './packets.ts';
import { type GitTarget, isUnder } from './refs.ts';

/** What a host supports: gitprotocol-v2(5), or else version 0 of gitprotocol-pack(5). */
export interface Protocol {
  version: 0 | 2;
  capabilities: ReadonlySet<string>;
}

interface PackRequest {
  want: string;
  /** Commits whose files are all stored, though their parents may not be. */
  haves: readonly string[];
  /** The host may leave out larger files. */
  fileBytes: number;
}

export interface GitConnection {
  protocol: Protocol;
  /** The host's first lines. In version 0 they list its refs. */
  advertisement: string[];
  /** Sends a request, and passes the packets of the response to `read`. */
  send<T>(request: string, read: PacketReader<T>): Promise<T>;
}

export function parseAdvertisement(advertisement: readonly string[], { url }: Access): Protocol {
  const version = advertisement.includes('version 2') ? 2 : 0;
  const ofFetch = advertisement.find((line) => line.startsWith('fetch='))?.slice('fetch='.length) ?? '';
  const [, ofFirstRef = ''] = advertisement.find((line) => line.includes('\0'))?.split('\0') ?? [];
  const capabilities = new Set(version === 2 ? [...advertisement, ...ofFetch.split(' ')] : ofFirstRef.split(' '));
  if (!capabilities.has('object-format=sha256')) return { version, capabilities };
  const cause = `${url.href} names its objects by SHA-256, which is not supported`;
  throw problem('UnsupportedRepository', cause, 'Use a repository in the default format.');
}

export function encodeLsRefs(prefixes: readonly string[]): string {
  const options = ['peel', 'symrefs', ...prefixes.map((prefix) => `ref-prefix ${prefix}`)];
  return packet('command=ls-refs') + DELIMITER + options.map(packet).join('') + FLUSH;
}

/** Reads the refs of either version. A host may ignore the prefixes, so they are applied here too. */
export async function parseRefs(
  lines: readonly string[],
  prefixes: readonly string[],
): Promise<Map<string, GitTarget>> {
  const refs = new Map<string, GitTarget>();
  const head = lines.find((line) => /^[0-9a-f]{40} HEAD[ \0]/.test(line)) ?? '';
  const defaultBranch = /[ \0]symref(?:-target|=HEAD):refs\/heads\/(\S+)/.exec(head)?.[1];
  await forEachInSlices(lines, (line) => {
    const [, id, name, attributes = ''] = /^([0-9a-f]{40}) ([^ \0]+)(.*)/.exec(line) ?? [];
    if (id === undefined || name === undefined || !isUnder(prefixes, name)) return;
    if (name.endsWith('^{}')) {
      const tag = refs.get(name.slice(0, -3));
      if (tag) tag.revision = id;
    } else {
      refs.set(name, { name, id, revision: / peeled:([0-9a-f]{40})/.exec(attributes)?.[1] ?? id, defaultBranch });
    }
  });
  return refs;
}

/**
 * Requests one commit without history, as deltas against the stored commits. Without `ofs-delta` a delta names its base
 * by id, so the pack can be unpacked without an index.
 */
export function encodeFetch({ version, capabilities }: Protocol, { want, haves, fileBytes }: PackRequest): string {
  const bounds = [
    ...(capabilities.has('shallow') ? [...haves.map((commit) => `shallow ${commit}`), 'deepen 1'] : []),
    ...(capabilities.has('filter') ? [`filter blob:limit=${fileBytes + 1}`] : []),
  ];
  const negotiation = [...haves.map((commit) => `have ${commit}`), 'done'];
  const packets = (lines: string[]): string => lines.map(packet).join('');
  if (version === 2) {
    const lines = ['thin-pack', 'no-progress', `want ${want}`, ...bounds, ...negotiation];
    return packet('command=fetch') + DELIMITER + packets(lines) + FLUSH;
  }
  const wanted = ['multi_ack_detailed', 'side-band-64k', 'thin-pack', 'no-progress', 'shallow', 'filter'];
  const supported = wanted.filter((capability) => capabilities.has(capability));
  return packets([`want ${want} ${supported.join(' ')}`, ...bounds]) + FLUSH + packets(negotiation);
}
