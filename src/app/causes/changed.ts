// Which inputs have changed since the last release. These functions are pure.
import type { Cause } from '../../api/cause.ts';
import { AGENT_FIELD_MANAGER, FIELD_MANAGER } from '../../api/marks.ts';
import type { ReleaseState } from '../../api/record.ts';
import type { Candidate, Facts } from '../decide/facts.ts';
import type { Input } from './inputs.ts';

type Seen = NonNullable<ReleaseState['seenInputs']>['versions'];

const SPEC_AUTHORS: readonly Cause['kind'][] = ['Parent', 'Definition', 'Instance'];
const OF_SPEC = ['Spec', ...SPEC_AUTHORS];

/** Notes the inputs that give the current deploy. An input that changes and renders the same is so forgotten. */
export function withInputsSeen(state: ReleaseState, { inputList }: Candidate): ReleaseState {
  const [deploy] = state.deploys ?? [];
  if (inputList === undefined || deploy === undefined) return state;
  const versions = inputList.map(({ id, version, size }) => [id, size ? `${version} ${size}` : version] as const);
  return { ...state, seenInputs: { number: deploy.number, versions: Object.fromEntries(versions) } };
}

/** Why the newest inputs differ from the last release's. After a rollback, that is the release which was undone. */
export function changesBehind(state: ReleaseState, facts: Facts): Cause[] {
  const { inputList: inputs = [], revision, commit } = facts.newest ?? {};
  if (!state.deploys?.length) {
    const authors = inputs.filter(({ cause }) => cause.kind === 'Parent' || cause.kind === 'Instance');
    const [manager, ...others] = inputs.flatMap(({ cause }) => cause.manager ?? []);
    const isSole = authors.length === 0 && others.length === 0;
    const install: Cause = { kind: 'Install', revision, commit, manager: isSole ? manager : undefined };
    return [install, ...authors.map(({ cause }) => cause), ...promotionOf(inputs, facts)];
  }
  const changes = changedInputs(state, facts).filter(({ causes }) => causes.length > 0);
  return [...changes.flatMap(({ causes }) => causes), ...promotionOf(changes, facts)];
}

/** Each input that has changed, with what is said of it. The spec comes last. */
export function changedInputs(
  { seenInputs }: ReleaseState,
  { newest, current }: Facts,
): (Input & { causes: Cause[] })[] {
  const { versions: seen = {}, waiting = {} } = seenInputs ?? {};
  const inputs = newest?.inputList ?? [];
  const running = current?.revision.split(',') ?? [];
  const causesOf = (input: Input): Cause[] => {
    if (isSpec(input)) return specChanges(inputs, seen);
    // New values can make a render read other files of the same revision.
    return running.includes(input.cause.revision ?? '') ? [] : [input.cause];
  };
  return [...inputs.filter(({ cause }) => !OF_SPEC.includes(cause.kind)), ...inputs.filter(isSpec)]
    .filter((input) => hasChanged(input, seen))
    .map((input) => ({ ...input, causes: waiting[input.version] ?? causesOf(input) }));
}

/** The spec as a whole, and not the part that one field manager owns. */
function isSpec({ cause }: Input): boolean {
  return cause.kind === 'Spec' && cause.manager === undefined;
}

/** An input that was not there before has not changed: the spec has. */
function hasChanged({ id, version }: Input, seen: Seen): boolean {
  return seen[id] !== undefined && !seen[id].startsWith(version);
}

function specChanges(inputs: readonly Input[], seen: Seen): Cause[] {
  const authors = inputs.filter(({ cause }) => SPEC_AUTHORS.includes(cause.kind));
  const causes = authors.filter((input) => hasChanged(input, seen)).map(({ cause }) => cause);
  const parent = authors.find(({ cause }) => cause.kind === 'Parent');
  for (const { cause } of inputs.filter((input) => hasWritten(input, seen))) {
    if (cause.manager === FIELD_MANAGER && parent) {
      // The parent has corrected drift or has taken the App over, which no commit of its own need have caused.
      if (!causes.includes(parent.cause)) causes.push({ kind: 'Parent', name: parent.cause.name });
    } else if (cause.manager !== AGENT_FIELD_MANAGER) causes.push(cause);
  }
  return causes.length > 0 ? causes : [{ kind: 'Spec' }];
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
