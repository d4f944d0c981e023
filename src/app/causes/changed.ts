// Which inputs have changed since the last release. These functions are pure.
import type { Cause } from '../../api/cause.ts';
import { AGENT_FIELD_MANAGER, FIELD_MANAGER } from '../../api/marks.ts';
import type { ReleaseState } from '../../api/record.ts';
import type { Candidate, Facts } from '../decide/facts.ts';
import type { Input } from './inputs.ts';

type Seen = NonNullable<ReleaseState['seenInputs']>['versions'];

const SPEC_AUTHORS: readonly Cause['kind'][] = ['Parent', 'Definition', 'Instance'];

/** Notes the inputs that give the current deploy. An input that changes and renders the same is so forgotten. */
export function withInputsSeen(state: ReleaseState, { inputList }: Candidate): ReleaseState {
  const [deploy] = state.deploys ?? [];
  if (inputList === undefined || deploy === undefined) return state;
  const versions = inputList.map(({ id, version, size }) => [id, size ? `${version} ${size}` : version] as const);
  return { ...state, seenInputs: { number: deploy.number, versions: Object.fromEntries(versions) } };
}

/** Why the candidate differs from the last release. After a rollback, that is the release which was undone. */
export function changesBehind(candidate: Candidate, state: ReleaseState, facts: Facts): Cause[] {
  const { inputList: inputs = [], revision, commit } = candidate;
  if (!state.deploys?.length) {
    const authors = inputs.filter(({ cause }) => cause.kind === 'Parent' || cause.kind === 'Instance');
    const [manager, ...others] = inputs.flatMap(({ cause }) => cause.manager ?? []);
    const isSole = authors.length === 0 && others.length === 0;
    const install: Cause = { kind: 'Install', revision, commit, manager: isSole ? manager : undefined };
    return [install, ...authors.map(({ cause }) => cause), ...promotionOf(inputs, facts)];
  }
  const seen = state.seenInputs?.versions ?? {};
  const running = facts.current?.revision.split(',') ?? [];
  // New values can make a render read other files of the same revision.
  const changed = inputs.filter(
    (input) => !isOfSpec(input) && hasChanged(input, seen) && !running.includes(input.cause.revision ?? ''),
  );
  return [...changed.map(({ cause }) => cause), ...specChanges(inputs, seen), ...promotionOf(changed, facts)];
}

function isOfSpec({ cause }: Input): boolean {
  return cause.kind === 'Spec' || SPEC_AUTHORS.includes(cause.kind);
}

/** An input that was not there before has not changed: the spec has. */
function hasChanged({ id, version }: Input, seen: Seen): boolean {
  return seen[id] !== undefined && !seen[id].startsWith(version);
}

function specChanges(inputs: readonly Input[], seen: Seen): Cause[] {
  const spec = inputs.find(({ cause }) => cause.kind === 'Spec' && cause.manager === undefined);
  if (spec === undefined || !hasChanged(spec, seen)) return [];
  const authors = inputs.filter(({ cause }) => SPEC_AUTHORS.includes(cause.kind));
  const causes = authors.filter((input) => hasChanged(input, seen)).map(({ cause }) => cause);
  const parent = authors.find(({ cause }) => cause.kind === 'Parent');
  for (const { cause } of inputs.filter((input) => hasWritten(input, seen))) {
    if (cause.manager === FIELD_MANAGER && parent) {
      // The parent has corrected drift or has taken the App over, which no commit of its own need have caused.
      if (!causes.includes(parent.cause)) causes.push({ kind: 'Parent', name: parent.cause.name });
    } else if (cause.manager !== AGENT_FIELD_MANAGER) causes.push(cause);
  }
  return causes.length > 0 ? causes : [spec.cause];
}

/** Others can only take values from a manager. So it has written if its values differ, and are no fewer. */
function hasWritten({ id, version, size }: Input, seen: Seen): boolean {
  const [before, sizeBefore = 0] = seen[id]?.split(' ') ?? [];
  return size !== undefined && before !== version && size >= Number(sizeBefore);
}

/** A promotion is a cause if an earlier stage's verdict chose the revision of one of these inputs. */
function promotionOf(inputs: readonly Input[], { promotion }: Facts): Cause[] {
  const stages = (promotion?.standings ?? []).flatMap(({ own, offered, byHand, verdicts }) => {
    const pin = promotion?.pins.find(({ field }) => field === own.field);
    const isOffered = pin !== undefined && pin.revision === offered?.revision && pin.revision !== byHand?.revision;
    return isOffered && inputs.some(({ field }) => field === own.field) ? verdicts.map(({ stage }) => stage) : [];
  });
  const names = new Set(stages.map(({ namespace, name }) => `${namespace}/${name}`));
  return names.size > 0 ? [{ kind: 'Promotion', name: [...names].join(', ') }] : [];
}
