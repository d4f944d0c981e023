// The browser loads this file, so it imports only wording.ts.
import type { Cause } from './cause.ts';
import { shortImages, shortRevision } from './wording.ts';

/** `version` is the cause's revision, with the subject and author of its commit. */
type Wording = (name: string, version: string | undefined, ancestor: string | undefined) => string;

const WORDINGS: Readonly<Record<Cause['kind'], Wording>> = {
  Install: () => 'the first install',
  Commit: (_, version) => (version ? `commit ${version}` : 'a commit'),
  Chart: (name, version) => `${version ? `version ${version}` : 'a new version'} of the chart ${name}`,
  Artifact: (name, version) => `${version ? `revision ${version}` : 'a new revision'} of ${name}`,
  Image: (name) => `the image ${shortImages([name])}`,
  Generator: (name) => `a generator's new answer for values.${name}`,
  Secret: (name) => `a change of the Secret ${name}`,
  ConfigMap: (name) => `a change of the ConfigMap ${name}`,
  Spec: () => 'a change of the spec',
  Parent: (name, version, ancestor) =>
    ancestor
      ? `${ancestor} at ${version}, through the parent ${name}`
      : `the parent ${name}${version ? ` at ${version}` : ''}`,
  Definition: (name) => `a change of the definition ${name}`,
  Instance: (name) => `the instance ${name}`,
  Promotion: (name) => `a promotion from ${name}`,
  PromotionByHand: () => 'a manual promotion',
  Approval: () => 'an approval',
  Sync: () => 'a sync',
  ForcedSync: () => 'a forced sync',
  Resume: () => 'a resume',
  Rollback: () => 'a rollback',
  RollbackOnFailure: (_, version) => `${version ? `the failure of ${version}` : 'a failed deploy'} (rollbackOnFailure)`,
};

/**
 * The causes of a deploy as one phrase, or '' if none is known. It is plain text that quotes git and users, so escape
 * it. `shown` is a revision that the reader already sees with its commit, which is then not repeated.
 */
export function describeCauses(causes: readonly Cause[] = [], shown?: string): string {
  const describe = ({ kind, name = '', revision, commit, ancestor, user, manager }: Cause): string => {
    const isShown = revision === shown && kind !== 'Parent';
    const details = commit ? ` "${commit.subject}" by ${commit.author}` : '';
    const version = revision === undefined || isShown ? undefined : shortRevision(revision) + details;
    // A newer agent may know more kinds than this client.
    const what = Object.hasOwn(WORDINGS, kind) ? WORDINGS[kind](name, version, ancestor) : `${kind} ${name}`.trim();
    return what + (user ? ` by ${user}` : manager ? ` via ${manager}` : '');
  };
  return causes.map(describe).join('; ');
}
