import type { PastDeploy } from '../../api/view.ts';
import type { ActionName, Arguments, Offers, TargetName } from '../actions/protocol.ts';
import { dialogContent } from './action-dialog.ts';
import { ACTION_LABELS, actionButton, outcomeView } from './action-parts.ts';
import { Action } from './action.ts';
import type { Connection } from './connection.ts';
import { Diff } from './diff.ts';
import { h, type Content } from './dom.ts';

/** What the actions add to an App's page. */
export interface ActionViews {
  buttons: Content;
  /** Why there is no action, and the result of the last one. */
  notices: Content;
  ofDeploy: (deploy: PastDeploy) => Content;
  /** It must be the last of its siblings: a dialog that is moved is modal no longer. */
  dialog: Content;
}

/** The buttons of an App, its dialog, and the last action that was sent, whose result outlasts a visit to other pages. */
export class Actions {
  private opened: Action | undefined;
  private sent: Action | undefined;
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
      const isEnabled =
        !denial && this.connection.state === 'Live' && offers.some((one) => one.action === action && one.isPossible);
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
      // A browser has few connections, so only the newest action is followed.
      if (action.outcome && action === this.opened && action !== this.sent) {
        this.sent?.stop();
        this.sent = action;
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
    const around = {
      cluster: connection.cluster,
      staleness: connection.state === 'Live' ? undefined : (connection.error ?? 'it is connecting'),
      isOutdated: action?.confirmation !== undefined && action.confirmation.basis !== basis,
      close: () => dialogElement()?.close(),
    };
    const onclose = (): void => {
      if (dialogElement()?.open) return;
      // A result that was read in the dialog need not be dismissed a second time.
      if (this.sent === this.opened && this.sent?.outcome?.state !== 'Sent') this.sent = undefined;
      this.opened = undefined;
      this.redraw();
    };
    const content = action && h('div', { key: `${this.openings}` }, dialogContent(action, around));
    return h(
      'dialog.confirm.box',
      { key: JSON.stringify(target), 'aria-labelledby': 'action-title', onclose },
      content,
    );
  }

  private lastOutcome(target: TargetName): Content {
    const { sent } = this;
    const isInDialog = sent === this.opened && dialogElement()?.open;
    if (!sent?.outcome || isInDialog || JSON.stringify(sent.target) !== JSON.stringify(target)) return undefined;
    const dismiss = (): void => {
      sent.stop();
      this.sent = undefined;
      this.redraw();
      document.querySelector('h1')?.focus();
    };
    return outcomeView(sent.outcome, sent.confirmation?.proposal?.title, actionButton('Dismiss', dismiss));
  }

  private pendingView(url: string, namespace: string): Content {
    if (this.pending?.url !== url) this.pending = { url, diff: new Diff(url, namespace, this.redraw) };
    const { diff } = this.pending;
    const summary = h('summary', {}, 'The diff of the change that waits');
    return h('details.more.card.box', { key: url, ontoggle: () => void diff.load() }, summary, diff.view);
  }
}

function dialogElement(): HTMLDialogElement | null {
  return document.querySelector('dialog.confirm');
}
