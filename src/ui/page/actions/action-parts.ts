import { capitalized } from '../../../api/wording.ts';
import type { ActionName, Outcome } from '../../actions/protocol.ts';
import { h, type Content, type View } from '../dom.ts';
import { icon } from '../parts.ts';

export const ACTION_LABELS: Readonly<Record<ActionName, string>> = {
  approve: 'Approve',
  sync: 'Sync',
  pause: 'Pause',
  resume: 'Resume',
  rollback: 'Roll back',
  promote: 'Promote',
  run: 'Run a plan',
};

const OUTCOMES: Readonly<Record<Outcome['state'], [heading: string, tone: string, Parameters<typeof icon>[0]]>> = {
  Sent: ['Under way', 'busy', 'spinner'],
  Succeeded: ['Succeeded', 'good', 'check'],
  Failed: ['Failed', 'bad', 'cross'],
  Blocked: ['Blocked', 'wait', 'clock'],
  Refused: ['Nothing was changed', 'poor', 'warning'],
  Unknown: ['The result is unknown', 'poor', 'warning'],
};

/** A button that is not `isEnabled` stays in the order of the Tab key, so that its reason can be reached. */
export function actionButton(
  label: string,
  onclick: () => void,
  { isEnabled = true, isPrimary = false, key = label } = {},
): View {
  const attributes = {
    key,
    type: 'button',
    'aria-disabled': !isEnabled && 'true',
    // The second click of a double click would hit whatever the first has put under the pointer.
    onclick: (event: Event) => (event as MouseEvent).detail > 1 || onclick(),
  };
  return h(`button.action.box${isPrimary && isEnabled ? '.primary' : ''}`, attributes, label);
}

/** `subject` names the action, where nothing around it does. */
export function outcomeView({ state, lines }: Outcome, subject?: string, ...buttons: Content[]): View {
  const [heading, tone, shape] = OUTCOMES[state];
  const text = [h('h2', {}, heading, subject && `: ${subject}`), lines.map((line) => h('p', {}, capitalized(line)))];
  return h(`section.alert.outcome.${tone}`, { key: 'outcome' }, icon(shape), h('div', {}, text), buttons);
}
