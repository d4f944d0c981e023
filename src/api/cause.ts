// Why a deploy began, as the status and the record hold it.
// The browser imports these types, so nothing here may need Node.
import { z } from 'zod';

export const commit = z.object({
  author: z.string().describe("The name of the commit's author."),
  subject: z.string().describe('The first line of its message.'),
});

const KINDS = [
  'Install',
  'Commit',
  'Chart',
  'Artifact',
  'Image',
  'Generator',
  'Secret',
  'ConfigMap',
  'Spec',
  'Parent',
  'Definition',
  'Instance',
  'Promotion',
  'PromotionByHand',
  'Approval',
  'Sync',
  'ForcedSync',
  'Resume',
  'Rollback',
  'RollbackOnFailure',
] as const;

export const cause = z.object({
  kind: z.enum(KINDS).describe('What changed, or what was asked for.'),
  name: z.string().optional().describe('Which one, such as the Secret, the image or the parent.'),
  revision: z.string().optional().describe("The new revision, or the one behind a parent's or an undone deploy."),
  commit: commit.optional().describe('The commit of that revision.'),
  ancestor: z.string().optional().describe('The App above the parent whose revision that is.'),
  user: z.string().optional().describe('Who sent the request, as the client stated it. The audit log is the proof.'),
  manager: z.string().optional().describe('The field manager that wrote the spec or the request.'),
});

/** What a child App's `parent-deploy` annotation tells. */
export const parentMark = cause.pick({ revision: true, commit: true, ancestor: true });

export type Cause = z.output<typeof cause>;

/**
 * The revision that caused a deploy: that of one source, or else the one behind its parent's change. A deploy that a
 * Secret or the spec caused has a revision too, which must not be blamed.
 */
export function revisionBehind(causes: readonly Cause[] = []): z.output<typeof parentMark> {
  const sources = causes.filter(({ kind }) => kind === 'Commit' || kind === 'Chart' || kind === 'Artifact');
  const parent = causes.find(({ kind }) => kind === 'Parent');
  const found = sources[0] ?? parent ?? causes.find(({ kind }) => kind === 'Install');
  if (sources.length > 1 || found?.revision === undefined) return {};
  const ancestor = found === parent ? (found.ancestor ?? found.name) : undefined;
  return { revision: found.revision, commit: found.commit, ancestor };
}
