// A message in words, for the receivers that people read. Each of them lays these out in its own format.
import { appKey } from '../../api/app.ts';
import type { Message, Version } from './message.ts';

export interface Fact {
  label: string;
  /** Comes before the text, and leads to `url` if there is one. */
  link?: { text: string; url: string | undefined };
  text: string;
}

/** The first line, which a push notification shows. It has names and a reason, and no text from git. */
export function titleOf(message: Message): string {
  const { app, parent, cluster, target, group } = message;
  const subject = group ? `${group.count} Apps${parent ? ` of ${appKey(parent)}` : ''}` : appKey(app);
  return `${subject} on ${target === undefined || group ? cluster : `${target} (from ${cluster})`} ${predicateOf(message)}`;
}

/** A `Timeout` would read as a slow network where the state of a container, such as `CrashLoopBackOff`, says more. */
export function reasonOf({ reason, text }: Message): string {
  const state = /: container [a-z0-9-]+: ([A-Z][A-Za-z]{0,63})\b/.exec(text)?.[1];
  return reason === 'Timeout' && state ? state : reason;
}

function predicateOf(message: Message): string {
  const { event, failed, reason, version, restored, waitsFor, group } = message;
  const why = failed && !group ? `: ${reasonOf(message)}` : '';
  if (restored) {
    const [from, to] = group ? [] : [idOf(version), idOf(restored)];
    const versions = from && to && from !== to ? ` from ${from} to ${to}` : '';
    const was = group ? 'were' : 'was';
    return `${failed ? 'failed and ' : ''}${was} rolled back${versions}${reason.startsWith('Rollback') ? '' : why}`;
  }
  if (waitsFor !== undefined) return `${group ? 'wait' : 'waits'} for ${waitsFor}`;
  if (failed) return `failed${why}`;
  return event === 'recovery' ? 'recovered' : `deployed ${(group ? undefined : idOf(version)) ?? 'a change'}`;
}

function idOf(version: Version | undefined): string | undefined {
  return version?.commit?.id.slice(0, 7);
}

/** What follows the title, the most important first. */
export function factsOf(message: Message): Fact[] {
  const { app, failed, text, version, restored, trigger, waitsFor, group, target } = message;
  const fact = (label: string, text: string | undefined): Fact[] => (text ? [{ label, text }] : []);
  const more = group && group.count > group.apps.length ? ` and ${group.count - group.apps.length} more` : '';
  const names = group?.apps.map((one) => appKey(one) + (failed ? ` (${one.reason})` : '')).join(', ');
  return [
    ...fact('Apps', names && names + more),
    ...fact('Details of', group && appKey(app) + (target === undefined ? '' : ` on ${target}`)),
    ...fact('Error', failed ? text : undefined),
    ...versionFacts(restored ? 'Rolled back' : version?.commit ? 'Commit' : 'Version', version),
    ...versionFacts('Back at', restored),
    ...fact('Change', waitsFor && text),
    // The commit above says as much.
    ...fact(failed && !restored ? 'Cause of the deploy' : 'Cause', trigger === 'a commit' ? undefined : trigger),
  ];
}

function versionFacts(label: string, version: Version | undefined): Fact[] {
  const { commit, others = [] } = version ?? {};
  if (commit === undefined) return others.length > 0 ? [{ label, text: others.join(', ') }] : [];
  const { id, url, subject, author } = commit;
  const words = [
    subject && ` "${subject}"`,
    author && ` by ${author}`,
    others.length > 0 && `, with ${others.join(', ')}`,
  ];
  return [{ label, link: { text: id.slice(0, 7), url }, text: words.filter(Boolean).join('') }];
}

export function lineOf({ label, link, text }: Fact): string {
  return `${label}: ${link?.text ?? ''}${text}`;
}

/** What the command is for. The agent does not know the reader's context, so this says which cluster it is for. */
export function commandLabelOf({ waitsFor, reason, cluster }: Message): string {
  if (waitsFor === undefined) return `To see more, run on ${cluster}`;
  return `To ${reason === 'AwaitingApproval' ? 'approve' : 'deploy now'}, run on ${cluster}`;
}
