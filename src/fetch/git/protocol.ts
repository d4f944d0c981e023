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

export interface PackRequest {
  want: string;
  /** Commits whose files are all stored, though their parents may not be. */
  haves: readonly string[];
  /** If set, the host may leave out larger files. */
  fileBytes: number | undefined;
  /** How many commits of history to send, `want` included. Default: 1. */
  depth?: number;
}

export interface GitConnection {
  protocol: Protocol;
  /** The host's first lines. In version 0 they list its refs. */
  advertisement: string[];
  /** Sends a request, and passes the packets of the response to `read`. */
  send<T>(request: string, read: PacketReader<T>): Promise<T>;
}

/** What to ask of version 0, each with its older form. Azure DevOps refuses a client that takes no `multi_ack`. */
const WANTED = [
  ['multi_ack_detailed', 'multi_ack'],
  ['side-band-64k', 'side-band'],
  ['thin-pack'],
  ['no-progress'],
  ['shallow'],
];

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
  const head = lines.find((line) => /^[0-9a-fA-F]{40} HEAD[ \0]/.test(line)) ?? '';
  const defaultBranch = /[ \0]symref(?:-target|=HEAD):refs\/heads\/([^ ]+)/.exec(head)?.[1];
  await forEachInSlices(lines, (line) => {
    const [, digits, name, attributes = ''] = /^([0-9a-f]{40}) ([^ \0]+)(.*)/i.exec(line) ?? [];
    const id = digits?.toLowerCase();
    if (id === undefined || name === undefined || !isUnder(prefixes, name)) return;
    if (name.endsWith('^{}')) {
      const tag = refs.get(name.slice(0, -3));
      if (tag) tag.revision = id;
    } else if (!refs.has(name)) {
      // Of a name that is listed twice, git fetches the first.
      const peeled = / peeled:([0-9a-f]{40})/i.exec(attributes)?.[1]?.toLowerCase();
      refs.set(name, { name, id, revision: peeled ?? id, defaultBranch });
    }
  });
  return refs;
}

/** Requests a commit, as deltas against the stored commits. */
export function encodeFetch({ version, capabilities }: Protocol, request: PackRequest): string {
  const { want, haves, fileBytes, depth = 1 } = request;
  const filters = capabilities.has('filter') && fileBytes !== undefined;
  const bounds = [
    ...(capabilities.has('shallow') ? [...haves.map((commit) => `shallow ${commit}`), `deepen ${depth}`] : []),
    ...(filters ? [`filter blob:limit=${fileBytes + 1}`] : []),
  ];
  const negotiation = [...haves.map((commit) => `have ${commit}`), 'done'];
  const packets = (lines: string[]): string => lines.map(packet).join('');
  if (version === 2) {
    const lines = ['thin-pack', 'no-progress', `want ${want}`, ...bounds, ...negotiation];
    return packet('command=fetch') + DELIMITER + packets(lines) + FLUSH;
  }
  const wanted = filters ? [...WANTED, ['filter']] : WANTED;
  const supported = wanted.flatMap((choices) => choices.find((name) => capabilities.has(name)) ?? []);
  return packets([['want', want, ...supported].join(' '), ...bounds]) + FLUSH + packets(negotiation);
}
