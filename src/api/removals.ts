import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Pending } from './status.ts';

/** 36 bits, so that the 10,000 files of the largest source, or as many objects, fit in the record. */
const TAG_LENGTH = 6;
export const PRUNE_ID_PREFIX = 'prune-';

/** Objects, each as its `tagOf`, joined. */
const tags = z.string().optional();

const objectName = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
});

/** What a parent App remembers for `pruneLimit`. An object leaves each list once it has gone or is rendered again. */
export const removalsRecord = z.object({
  /** How many children the App had when it last had none left to remove. A percentage counts from here. */
  children: z.int().optional(),
  /** A person has approved their removal. */
  approved: tags,
  /** They left the render because pull requests were closed. */
  closed: tags,
  /** Their removal waits for approval. */
  unapproved: tags,
  /** What the status shows of `unapproved`. */
  request: z.object({ id: z.string(), summary: z.string(), objects: z.array(objectName) }).optional(),
});

export type RemovalsRecord = z.output<typeof removalsRecord>;

/** Whether it is a prune that waits for approval, and not a release. */
export function isPendingPrune(pending: Pick<Pending, 'id'> | undefined): boolean {
  return pending?.id.startsWith(PRUNE_ID_PREFIX) ?? false;
}

/** A short digest that stands for an object's key, or a file's path, in the record. */
export function tagOf(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, TAG_LENGTH);
}

export function splitTags(joined = ''): Set<string> {
  return new Set(joined.match(new RegExp(`.{${TAG_LENGTH}}`, 'g')));
}

export function joinTags(some: Iterable<string>): string | undefined {
  return [...new Set(some)].sort().join('') || undefined;
}
