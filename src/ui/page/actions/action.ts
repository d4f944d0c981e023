import type { Changes } from '../../../api/view.ts';
import type { ActionName, Arguments, Confirmation, Outcome, TargetName } from '../../actions/protocol.ts';
import { changesView } from '../diff.ts';
import type { View } from '../dom.ts';
import { fetchJson, NoAnswer, urlOf } from '../server.ts';

const POLL_MS = 400;

/** One action, from its confirmation to its result. */
export class Action {
  confirmation: Confirmation | undefined;
  /** The confirmation, or its diff, is not yet that of `args`. */
  isLoading = false;
  /** Why the confirmation could not be read. */
  error: string | undefined;
  /** An error says why the proposal's diff cannot be shown. */
  diff: View | Error | undefined;
  /** Set once the user has confirmed. */
  outcome: Outcome | undefined;
  args: Arguments = {};
  private isStopped = false;

  constructor(
    readonly name: ActionName,
    readonly target: TargetName,
    private readonly redraw: () => void,
  ) {}

  /** Whether the user has all before them that there is to read, and nothing was sent yet. */
  get isReady(): boolean {
    const { proposal, refusal } = this.confirmation ?? {};
    const isRead = !this.isLoading && this.error === undefined;
    return isRead && proposal !== undefined && refusal === undefined && this.outcome === undefined;
  }

  /** Asks what the action would do with these arguments. */
  async choose(asked: Arguments): Promise<void> {
    const args = (this.args = { ...asked });
    [this.isLoading, this.error, this.diff, this.outcome] = [true, undefined, undefined, undefined];
    this.redraw();
    const body = { ...this.target, action: this.name, args };
    const answer = await fetchJson<Confirmation>('confirmation', { body }).catch((error: Error) => error);
    if (args !== this.args) return;
    if (answer instanceof Error) this.error = answer.message;
    else this.confirmation = answer;
    this.redraw();
    const url = answer instanceof Error ? undefined : answer.proposal?.diff;
    const changes = url === undefined ? undefined : await fetchJson<Changes>(url).catch((error: Error) => error);
    if (args !== this.args) return;
    this.diff = changes instanceof Error ? changes : changes && changesView(changes, this.target.namespace);
    this.isLoading = false;
    this.redraw();
  }

  /** Sends the request once, and never again: its answer may be all that was lost. */
  async confirm(): Promise<void> {
    const { args, digest } = this.confirmation?.proposal ?? {};
    if (!this.isReady) return;
    this.show({ state: 'Sent', lines: ['Sending the request'] });
    const body = { ...this.target, action: this.name, args, digest };
    const answer = await fetchJson<Outcome>('act', { body }).catch((error: Error): Outcome =>
      error instanceof NoAnswer
        ? { state: 'Unknown', lines: [`The request may or may not have been made: ${error.message}`] }
        : { state: 'Refused', lines: [error.message] },
    );
    if (answer.id === undefined) this.show(answer);
    else await this.follow(answer.id);
  }

  /** Stops following. The agent goes on. */
  stop(): void {
    this.isStopped = true;
  }

  /** Goes on while `towline ui` does not answer, since it may do so again. */
  private async follow(id: string): Promise<void> {
    while (!this.isStopped) {
      const answer = await fetchJson<Outcome>(urlOf('outcome', { id })).catch((error: Error) => error);
      if (answer instanceof Error) {
        const line = `The request was made, but its result could not be followed: ${answer.message}`;
        this.show({ state: 'Unknown', lines: [line] });
      } else this.show(answer);
      if (!(answer instanceof NoAnswer) && this.outcome?.state !== 'Sent') return;
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  private show(outcome: Outcome): void {
    if (JSON.stringify(outcome) === JSON.stringify(this.outcome)) return;
    this.outcome = outcome;
    this.redraw();
  }
}
