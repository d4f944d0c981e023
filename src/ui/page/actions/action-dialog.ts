import { describeCauses } from '../../../api/cause-wording.ts';
import { capitalized, objectLabel } from '../../../api/wording.ts';
import type { Choice, Confirmation } from '../../actions/protocol.ts';
import { h, type Content, type View } from '../dom.ts';
import { detailLine, factList, icon } from '../parts.ts';
import { ACTION_LABELS, actionButton, outcomeView } from './action-parts.ts';
import type { Action } from './action.ts';

const MAX_LISTED = 50;
const CHOICE_LABELS: Readonly<Record<string, string>> = {
  rollback: 'Deploy',
  promote: 'From an earlier stage',
  run: 'Plan',
};

export interface DialogContext {
  cluster: string;
  /** Why the page is stale. That blocks nothing: a failing kind must not keep anyone from rolling back. */
  staleness: string | undefined;
  /** The App has changed since the confirmation was read. */
  isOutdated: boolean;
  close: () => void;
}

/** The content of the dialog, which says what an action will do, asks, and then shows the result. */
export function dialogContent(action: Action, context: DialogContext): Content {
  const { name, target, confirmation, outcome } = action;
  const { app, remote, proposal } = confirmation ?? {};
  const isInstance = target.kind !== 'App.towline.dev';
  const place = factList([
    { label: target.kind.split('.')[0] ?? '', value: `${target.namespace}/${target.name}` },
    { label: 'Its App', value: (isInstance && app) || '' },
    { label: 'Cluster', value: context.cluster },
    { label: 'Deploys to', value: remote ? `the cluster in the Secret ${remote}` : '' },
    { label: 'Cause', value: describeCauses(proposal?.pending?.causes, proposal?.pending?.revision) },
  ]);
  const effects = proposal?.effects.map((effect) => h('li', {}, effect));
  const body = [
    h('div', {}, place),
    h('fieldset.stack', { disabled: outcome !== undefined }, inputsOf(action)),
    h('ul.effects', { 'aria-label': 'What will happen' }, effects),
    h('div.stack', {}, reviewOf(action)),
  ];
  return [
    h(
      'header',
      {},
      h('h2', { id: 'action-title', tabindex: '-1', autofocus: true }, proposal?.title ?? ACTION_LABELS[name]),
    ),
    h('div.body.stack', { tabindex: '0', 'aria-busy': `${action.isLoading}` }, body),
    footerOf(action, context),
  ];
}

function footerOf(action: Action, { staleness, isOutdated, close }: DialogContext): View {
  const { name, confirmation, outcome, error, isLoading } = action;
  const obstacle = [
    error && `What would happen could not be read: ${error}`,
    isOutdated && !isLoading && 'The App has changed since this was read.',
    confirmation?.refusal,
  ].find(Boolean);
  const isEnabled = action.isReady && !obstacle;
  const mayReread = outcome ? outcome.state === 'Refused' : isOutdated || error !== undefined;
  const notice = obstacle && warning(obstacle);
  const reread = (): void => {
    void action.choose(action.args);
    document.querySelector<HTMLElement>('#action-title')?.focus();
  };
  const confirm = (): unknown => isEnabled && action.confirm();
  // Close takes the place of the button that confirms, and so keeps the focus.
  const buttons = [
    !outcome && actionButton('Cancel', close),
    mayReread && actionButton('Review again', reread),
    outcome
      ? actionButton('Close', close, { key: 'last' })
      : actionButton(name === 'run' ? 'Run' : ACTION_LABELS[name], confirm, {
          isEnabled,
          isPrimary: true,
          key: 'last',
        }),
  ];
  const status = outcome ? outcomeView(outcome) : notice || (!confirmation && h('p.muted', {}, 'Loading…'));
  const isUndecided = outcome ? outcome.state === 'Sent' : !obstacle;
  const stale = staleness && isUndecided && warning(`The page is stale: ${staleness}`);
  return h(
    'footer.stack',
    {},
    h('div.stack', { 'aria-live': 'polite' }, stale, status),
    h('div.inline.wrap', {}, buttons),
  );
}

function inputsOf(action: Action): Content {
  const { name, args, confirmation } = action;
  if (name === 'sync') {
    const onchange = ({ target }: Event): void => void action.choose({ force: (target as HTMLInputElement).checked });
    const text = h(
      'span',
      {},
      'Force',
      detailLine('Passes closed windows and a soak, and corrects drift that is only reported'),
    );
    return h('label.inline.check', {}, h('input', { type: 'checkbox', onchange }), text);
  }
  if (confirmation === undefined) return undefined;
  const oninput = ({ target }: Event): void => void action.choose({ revision: (target as HTMLInputElement).value });
  const value = args.revision ?? confirmation.proposal?.args.revision ?? '';
  const typed = {
    key: 'revision',
    value,
    oninput,
    spellcheck: 'false',
    autocomplete: 'off',
    placeholder: 'A commit, branch, tag or version. Empty for the newest',
  };
  return [
    confirmation.choices.length > 0 && choiceList(action, confirmation),
    name === 'promote' &&
      h('label.field', { key: 'revision' }, h('span.muted.small', {}, 'Revision'), h('input.box', typed)),
  ];
}

function choiceList(action: Action, { choices, proposal }: Confirmation): View {
  const valueOf = (args: Choice['args']): string => `${args.number ?? args.revision ?? args.plan ?? ''}`;
  const wanted = valueOf({ ...proposal?.args, ...action.args });
  const value = choices.some(({ args }) => valueOf(args) === wanted) ? wanted : '';
  const onchange = ({ target }: Event): void => {
    const chosen = choices.find(({ args }) => valueOf(args) === (target as HTMLSelectElement).value);
    if (chosen) void action.choose(chosen.args);
  };
  const options = [
    value === '' && h('option', { key: '', value: '' }, 'Choose…'),
    choices.map(({ label, args }) => h('option', { key: valueOf(args), value: valueOf(args) }, label)),
  ];
  return h(
    'label.field',
    {},
    h('span.muted.small', {}, CHOICE_LABELS[action.name]),
    h('select.box', { value, onchange }, options),
  );
}

/** The diff. If there is none, the objects that the App's status names. */
function reviewOf({ confirmation, diff, target, isLoading }: Action): Content {
  const { pending, diff: url } = confirmation?.proposal ?? {};
  if (isLoading) return url && h('p.muted.small', {}, 'Loading the diff…');
  if (diff !== undefined && !(diff instanceof Error)) return diff;
  const items = pending?.changes.map(({ action, message, ...object }) => {
    const tag = h(`span.tag${action === 'Remove' ? '.bad' : ''}`, {}, action);
    return h('li', {}, tag, ` ${objectLabel(object, target.namespace)}`, detailLine(message));
  });
  return [
    diff && warning(`The diff cannot be shown: ${diff.message}.${items ? " This is what the App's status says." : ''}`),
    !!items?.length && h('ul.list.box', { 'aria-label': 'Objects that change' }, items),
    items?.length === MAX_LISTED && h('p.muted.small', {}, `The status lists only the first ${MAX_LISTED} objects.`),
  ];
}

function warning(text: string): View {
  return h('p.alert.poor', {}, icon('warning'), h('span', {}, capitalized(text)));
}
