import { digestOf } from '../../../api/json.ts';
import type { References } from '../../../api/references.ts';
import { invalid, problem } from '../../problem.ts';
import { asyncCache } from '../../store/async-cache.ts';
import type { GitObject } from '../../store/objects.ts';
import type { Checkout } from '../../store/store.ts';
import type { Tasks } from '../../tasks/tasks.ts';
import { type GitTarget, TAGS } from '../refs.ts';
import type { Signed, CheckResult } from './check.ts';

/** Throws unless the annotated tag that led to the commit, or the commit itself, is signed by a trusted key. */
type Verifier = (checkout: Checkout, target: GitTarget) => Promise<void>;

const WHERE = 'verification';
const KEYS_HINT = 'Give it armored OpenPGP public keys, or SSH public keys one to a line, with no options.';
const MAX_SIGNED_BYTES = 2 ** 20;
/** Results expire, because a signature that is dated in the future becomes valid later. */
const RESULT_TTL_MS = 300_000;

/** A commit is checked once for all the Apps that trust the same keys. */
const results = asyncCache<CheckResult>(2 ** 20, () => 1024);

export function verifierFor(secretName: string, references: References, tasks: Tasks): Verifier {
  const { data } = references('Secret', secretName);
  if (data.size === 0) throw invalid('InvalidSecret', `Secret ${secretName} is empty`, KEYS_HINT, WHERE);
  const keys = Object.fromEntries([...data].map(([key, bytes]) => [key, new TextDecoder().decode(bytes)]));
  return async (checkout, target) => {
    const { scope } = checkout.objects;
    const key = digestOf([scope, target, keys, Math.floor(Date.now() / RESULT_TTL_MS)]);
    const result = await results(key, async () =>
      tasks.run('checkSignatures', { keys, objects: await signedObjects(checkout, target) }, scope),
    );
    if (result.unreadable !== undefined) {
      const cause = `the key ${result.unreadable} of Secret ${secretName} holds something else than public keys`;
      throw invalid('InvalidSecret', cause, KEYS_HINT, WHERE);
    }
    if (result.rejection === undefined) return;
    throw problem('VerificationFailed', result.rejection, `Sign it with a key from Secret ${secretName}.`, WHERE);
  };
}

async function signedObjects({ objects }: Checkout, { id, revision, name }: GitTarget): Promise<Signed[]> {
  const commit = await objects.read(revision);
  const tag = id === revision ? undefined : await objects.read(id);
  if (!commit || Math.max(commit.content.length, tag?.content.length ?? 0) > MAX_SIGNED_BYTES) {
    const cause = 'the commit or tag is larger than the limit of 1 MiB';
    throw problem('LimitExceeded', cause, 'Shorten its message.', WHERE);
  }
  const ofTag = tag && name?.startsWith(TAGS) ? signedTag(tag, name.slice(TAGS.length), revision) : undefined;
  return [...(ofTag ? [ofTag] : []), signedCommit(commit, `commit ${revision.slice(0, 7)}`)];
}

/** As in gitformat-signature(5). Latin-1 keeps every byte. */
function signedCommit({ content }: GitObject, what: string): Signed {
  const text = content.toString('latin1');
  const headerEnd = text.indexOf('\n\n') + 1 || text.length;
  const fields = text.slice(0, headerEnd).split(/(?<=\n)(?! )/);
  const signature = fields.find((field) => field.startsWith('gpgsig '));
  const payload = fields.filter((field) => !/^gpgsig(-sha256)? /.test(field)).join('') + text.slice(headerEnd);
  return { what, signature: signature?.slice('gpgsig '.length).replaceAll('\n ', '\n'), payload: bytesOf(payload) };
}

/**
 * Undefined unless the tag object names this commit and this tag name. Otherwise anyone who can push could present an
 * old signed release as a new version.
 */
function signedTag({ type, content }: GitObject, name: string, commit: string): Signed | undefined {
  const header = Buffer.from(`object ${commit}\ntype commit\ntag ${name}\n`);
  if (type !== 'tag' || !content.subarray(0, header.length).equals(header)) return undefined;
  const text = content.toString('latin1');
  const start = text.lastIndexOf('\n-----BEGIN ') + 1;
  const signature = start > header.length ? text.slice(start) : undefined;
  return { what: `tag ${name}`, signature, payload: bytesOf(text.slice(0, start)) };
}

function bytesOf(text: string): Uint8Array {
  return new Uint8Array(Buffer.from(text, 'latin1'));
}
