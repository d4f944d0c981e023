// Decides why a deploy begins. These functions are pure, and leave out what they cannot know.
import { isDeepStrictEqual } from 'node:util';
import { revisionBehind, type Cause } from '../../api/cause.ts';
import { ANNOTATION, FORCE_PREFIX } from '../../api/marks.ts';
import type { ReleaseState } from '../../api/record.ts';
import { isAnswered, requesterAnnotation, requesterOf, requestOf, type AttributedRequest } from '../../api/requests.ts';
import { candidateOf, type Candidate, type Facts } from '../decide/facts.ts';
import { openRequestOf } from '../decide/requests.ts';
import { isPromotedByHand } from '../promotion/state.ts';
import { cleanCommit, printable } from '../status/text.ts';
import { changedInputs, changesBehind } from './changed.ts';
import { managerOf } from './writers.ts';

const MAX_TEXT_LENGTH = 253;
/** For the changes behind one deploy. Its requests come on top. */
const MAX_CHANGE_BYTES = 2048;
/** For the causes of all deploys in the record. Those of the current deploy always stay. */
const MAX_RECORD_BYTES = 4096;

/** The state as it was read, and with the requests of this run answered. */
interface Before {
  stored: ReleaseState;
  answered: ReleaseState;
}

/** Gives the deploy that has just begun its causes. Where the record has no room, older deploys lose theirs. */
export function withCauses(begun: ReleaseState, before: Before, facts: Facts): ReleaseState {
  const candidate = candidateOf(facts);
  const causes =
    begun.deploys?.[0]?.kind === 'rollback' || candidate === undefined
      ? [cleaned(rollbackCause(before.answered, facts), facts)]
      : [
          ...changeCauses(before.answered, facts),
          ...requestCauses(candidate, before, facts).map((cause) => cleaned(cause, facts)),
        ];
  let room = MAX_RECORD_BYTES - bytesOf(causes);
  const deploys = begun.deploys?.map((deploy, index) => {
    if (index === 0) return { ...deploy, causes: causes.length > 0 ? causes : undefined };
    return (room -= bytesOf(deploy.causes ?? [])) < 0 ? { ...deploy, causes: undefined } : deploy;
  });
  return { ...begun, deploys };
}

/**
 * Notes who made the changes that wait or fail. By the time that they are deployed, the repository may have newer
 * commits for other Apps, the parent may have written again, and a restore may have replaced the field managers.
 */
export function withWaitingChanges(state: ReleaseState, facts: Facts): ReleaseState {
  const { seenInputs } = state;
  if (seenInputs === undefined || facts.newest?.inputList === undefined) return state;
  let room = MAX_CHANGE_BYTES;
  const entries = changedInputs(state, facts)
    .filter(({ cause }) => cause.kind === 'Commit' || cause.kind === 'Spec')
    .map(({ version, causes }) => [version, causes.map((cause) => cleaned(cause, facts))] as const)
    .filter(([, causes]) => (room -= bytesOf(causes)) >= 0);
  const waiting = entries.length > 0 ? Object.fromEntries(entries) : undefined;
  return isDeepStrictEqual(waiting, seenInputs.waiting) ? state : { ...state, seenInputs: { ...seenInputs, waiting } };
}

/** The changes behind the newest revision's release or failure, masked and limited in size. */
export function changeCauses(state: ReleaseState, facts: Facts): Cause[] {
  const causes = changesBehind(state, facts).map((cause) => cleaned(cause, facts));
  // Several sources can be folders of one repository.
  const distinct = new Map(causes.map((cause) => [JSON.stringify(cause), cause]));
  let room = MAX_CHANGE_BYTES;
  return [...distinct.values()].filter((cause) => (room -= bytesOf(cause)) >= 0);
}

function requestCauses(candidate: Candidate, { stored, answered }: Before, facts: Facts): Cause[] {
  const { app, spec } = facts;
  const { deploys: [last] = [], seenInputs, hold, forced, promotion } = answered;
  // Only a release and a resume end a hold, and a release would have had its inputs noted.
  const wasResumed = last?.kind === 'rollback' && !hold && seenInputs !== undefined && seenInputs.number < last.number;
  const causes: Cause[] = [];
  const add = (kind: Cause['kind'], name: AttributedRequest, isThisRequest = true): void =>
    void causes.push({ kind, ...(isThisRequest && senderOf(name, facts)) });

  if (isPromotedByHand(facts))
    add('PromotionByHand', 'promote', requestOf(app, 'promote') !== promotion?.refusal?.request);
  if (wasResumed || (last && openRequestOf('resume', stored, facts))) add('Resume', 'resume');
  if (spec.approval === 'manual') add('Approval', 'approve');
  if (forced === candidate.id) add('ForcedSync', 'sync', requestOf(app, 'sync')?.startsWith(FORCE_PREFIX) ?? false);
  else if (last && openRequestOf('sync', stored, facts)) add('Sync', 'sync');
  return causes;
}

function rollbackCause(state: ReleaseState, facts: Facts): Cause {
  const { deploys: [undone] = [], hold, refusal } = state;
  const { revision, commit } = revisionBehind(undone?.causes);
  if (hold?.failure !== undefined) return { kind: 'RollbackOnFailure', revision, commit };
  // A rollback may wait for a hook, and the annotation may have another value by then.
  const request = requestOf(facts.app, 'rollback') ?? '';
  const isThisRequest = isAnswered(state, 'rollback', request) && request !== refusal?.request;
  return { kind: 'Rollback', revision, commit, ...(isThisRequest && senderOf('rollback', facts)) };
}

/** An approval can repeat an earlier value. So a stated user counts only if one program wrote it and the request. */
function senderOf(name: AttributedRequest, { app, writers = [] }: Facts): Pick<Cause, 'user' | 'manager'> {
  const manager = managerOf(writers, ANNOTATION[name]);
  const user =
    manager === undefined || manager === managerOf(writers, requesterAnnotation(name))
      ? requesterOf(app, name)
      : undefined;
  return user ? { user } : { manager };
}

/** Names are not masked, since whoever can read them can read them in the App too. No field is left undefined. */
function cleaned({ kind, commit, ...texts }: Cause, { redactInputs }: Facts): Cause {
  const entries = Object.entries(texts).flatMap(([field, text]) =>
    text ? [[field, printable(text, MAX_TEXT_LENGTH)] as const] : [],
  );
  return { kind, ...Object.fromEntries(entries), ...(commit && { commit: cleanCommit(commit, redactInputs) }) };
}

function bytesOf(value: Cause | readonly Cause[]): number {
  return Buffer.byteLength(JSON.stringify(value));
}
