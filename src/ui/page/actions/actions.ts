import type { PastDeploy } from '../../../api/view.ts';
import type { ActionName, Arguments, Offers, TargetName } from '../../actions/protocol.ts';
import type { Connection } from '../connection.ts';
import { Diff } from '../diff.ts';
import { h, type Content } from '../dom.ts';
import { dialogContent } from './action-dialog.ts';
import { ACTION_LABELS, actionButton, outcomeView } from './action-parts.ts';
import { Action } from './action.ts';

/** What the actions add to an App's page. */
export interface ActionViews {
  buttons: Content;
  /** Why there is no action, and the result of the last one. */
  notices: Content;
  ofDeploy: (deploy: PastDeploy) => Content;
  /** It must be the last of its siblings: a dialog that is moved is modal no longer. */
  dialog: Content;
}

/** The buttons of an App, its dialog, and the result of its last action, which outlasts a visit to other pages. */
export class Actions {
  private opened: Action | undefined;
  /** The last action that was sent to each App. */
  private readonly sent = new Map<string, Action>();
  private openings = 0;
  private pending: { url: string; diff: Diff } | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly redraw: () => void,
  ) {}

  /** `offered` is undefined while there is no such App. */
  views({ kind, namespace, name }: TargetName, offered: Offers | undefined): ActionViews {
    const target = { kind, namespace, name };
    const { offers = [], rollbacks = [], denial, pendingDiff } = offered ?? {};
    const button = (action: ActionName, label: string, args: Arguments = {}): Content => {
      const isEnabled = !denial && offers.some((one) => one.action === action && one.isPossible);
      return actionButton(label, () => this.open(action, target, args), { isEnabled, isPrimary: action === 'approve' });
    };
    const buttons = offers.map(({ action }) => button(action, ACTION_LABELS[action]));
    return {
      buttons:
        buttons.length > 0 &&
        h('div.actions.inline.wrap', { key: 'actions', role: 'group', 'aria-label': 'Actions' }, buttons),
      notices: [
        denial && h('p.muted.small', { key: 'denial' }, denial),
        h('div', { key: 'outcome', 'aria-live': 'polite' }, this.lastOutcome(target)),
        // Whoever cannot approve can still review.
        denial && pendingDiff && this.pendingView(pendingDiff, namespace),
      ],
      ofDeploy: ({ number = 0 }) =>
        rollbacks.includes(number) && h('div.changes', {}, button('rollback', `Roll back to #${number}`, { number })),
      dialog: this.dialog(target, offered),
    };
  }

  private open(name: ActionName, target: TargetName, args: Arguments): void {
    const action = new Action(name, target, () => {
      if (action.outcome && action === this.opened && action !== this.sent.get(keyOf(target))) {
        this.forget(target);
        this.sent.set(keyOf(target), action);
      }
      this.redraw();
    });
    this.opened = action;
    this.openings++;
    void action.choose(args);
    dialogElement()?.showModal();
  }

  private dialog(target: TargetName, offered: Offers | undefined): Content {
    const { opened: action, connection } = this;
    const basis = offered?.offers.find((offer) => offer.action === action?.name)?.basis;
    const { cluster, error, state } = connection;
    const context = {
      cluster,
      staleness: error,
      // A confirmation is newer than a stale page.
      isOutdated: state === 'Live' && action?.confirmation !== undefined && action.confirmation.basis !== basis,
      close: () => dialogElement()?.close(),
    };
    const onclose = (): void => {
      if (dialogElement()?.open) return;
      // A result that was read in the dialog need not be dismissed a second time.
      if (this.opened?.outcome && this.opened.outcome.state !== 'Sent') this.forget(target);
      this.opened = undefined;
      this.redraw();
    };
    const content = action && h('div', { key: `${this.openings}` }, dialogContent(action, context));
    return h('dialog.confirm.box', { key: keyOf(target), 'aria-labelledby': 'action-title', onclose }, content);
  }

  private lastOutcome(target: TargetName): Content {
    const sent = this.sent.get(keyOf(target));
    const isInDialog = sent === this.opened && dialogElement()?.open;
    if (!sent?.outcome || isInDialog) return undefined;
    const dismiss = (): void => {
      this.forget(target);
      this.redraw();
      document.querySelector('h1')?.focus();
    };
    return outcomeView(sent.outcome, sent.confirmation?.proposal?.title, actionButton('Dismiss', dismiss));
  }

  private forget(target: TargetName): void {
    this.sent.get(keyOf(target))?.stop();
    this.sent.delete(keyOf(target));
  }

  private pendingView(url: string, namespace: string): Content {
    if (this.pending?.url !== url) this.pending = { url, diff: new Diff(url, namespace, this.redraw) };
    const { diff } = this.pending;
    const summary = h('summary', {}, 'The diff of the change that waits');
    return h('details.more.card.box', { key: url, ontoggle: () => void diff.load() }, summary, diff.view);
  }
}

function keyOf({ kind, namespace, name }: TargetName): string {
  return `${kind}/${namespace}/${name}`;
}

function dialogElement(): HTMLDialogElement | null {
  return document.querySelector('dialog.confirm');
}
