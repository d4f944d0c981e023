// What the page offers for an App, and what its confirmations say. These functions are pure.
import { appKey, type App } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import { digestOf } from '../../api/json.ts';
import { readableRecordOf } from '../../api/record.ts';
import { isPendingPrune } from '../../api/removals.ts';
import type { Proposal } from '../../client/actions/action.ts';
import { ACTIONS } from '../../client/actions/actions.ts';
import { instanceRefusalOf } from '../../client/actions/instance.ts';
import { planChoices, promotionChoices, rollbackChoices } from './choices.ts';
import type { ActionName, Arguments, Choice, Confirmation, Offers } from './protocol.ts';
import type { Target } from './target.ts';

interface Button {
  /** Whether the action means anything for this App. */
  isShown: (app: App) => boolean;
  /** What the user's decision rests on, besides the sentences of the confirmation. */
  basisOf?: (app: App) => unknown;
  choicesOf?: (app: App) => Choice[];
  /** The action has no default of its own, so the first choice is proposed. */
  needsChoice?: boolean;
  reviewOf?: (app: App, args: Arguments) => Pick<NonNullable<Confirmation['proposal']>, 'pending' | 'diff'>;
}

/** In the order of the buttons. */
const BUTTONS: Readonly<Record<ActionName, Button>> = {
  approve: {
    isShown: (app) => app.spec.approval === 'manual' || app.status?.pending?.reason === 'AwaitingApproval',
    basisOf: (app) => [app.status?.pending?.id, currentDeployOf(app)],
    reviewOf: (app) => ({ pending: app.status?.pending, diff: pendingDiffOf(app) }),
  },
  sync: { isShown: () => true, basisOf: (app) => app.status?.pending?.id },
  pause: { isShown: ({ spec }) => !spec.paused },
  resume: {
    isShown: ({ spec, status }) => Boolean(spec.paused || spec.canceled || status?.hold),
    basisOf: (app) => app.status?.hold?.number,
  },
  rollback: {
    isShown: () => true,
    basisOf: currentDeployOf,
    choicesOf: rollbackChoices,
    reviewOf: (app, { number }) => ({
      diff: urlOf('changes', app, { number: `${number}`, from: `${currentDeployOf(app)}` }),
    }),
  },
  promote: {
    isShown: ({ spec }) => Boolean(spec.promotion?.from?.length),
    basisOf: currentDeployOf,
    choicesOf: promotionChoices,
    needsChoice: true,
  },
  run: {
    isShown: (app) => planChoices(app).length > 0,
    basisOf: currentDeployOf,
    choicesOf: planChoices,
    needsChoice: true,
  },
};

export function offersOf(target: Target): Offers {
  const { app } = target;
  const offers = (Object.keys(BUTTONS) as ActionName[])
    .filter((action) => BUTTONS[action].isShown(app))
    .map((action) => {
      const [choice] = BUTTONS[action].choicesOf?.(app) ?? [];
      const isPossible = typeof planOf(target, action, choice?.args ?? {}) !== 'string';
      return { action, isPossible, basis: basisOf(app, action) };
    });
  const rollbacks = rollbackChoices(app).flatMap(({ args }) => args.number ?? []);
  return { offers, rollbacks, pendingDiff: pendingDiffOf(app) };
}

/** `planned` is what to send, if the user confirms. */
export function propose(
  target: Target,
  action: ActionName,
  asked: Arguments,
): { confirmation: Confirmation; planned?: Proposal } {
  const { app } = target;
  const { isShown, choicesOf, needsChoice, reviewOf } = BUTTONS[action];
  const [choices, basis] = [choicesOf?.(app) ?? [], basisOf(app, action)];
  const remote = app.spec.cluster?.kubeconfigSecretRef.name;
  const common = { app: appKey(app.metadata), remote, basis: isShown(app) ? basis : undefined, choices };
  const args = { ...(needsChoice && choices[0]?.args), ...asked };
  // An empty revision asks for the newest, as an absent one does on the command line.
  const planned = planOf(target, action, { ...args, revision: args.revision || undefined });
  if (typeof planned === 'string') return { confirmation: { ...common, refusal: planned } };
  const { title, effects } = planned;
  const pinned = { ...planned.pinned, revision: planned.pinned.revision ?? args.revision };
  const digest = digestOf([common.app, common.remote, basis, action, title, effects, pinned]);
  const proposal = { title, effects, args: pinned, digest, ...reviewOf?.(app, pinned) };
  return { confirmation: { ...common, proposal }, planned };
}

/** A text says why the action is refused. */
function planOf({ object, app }: Target, action: ActionName, args: Arguments): Proposal | string {
  try {
    const planned = ACTIONS[action].plan(app, args);
    if ('refusal' in planned) return planned.refusal.message;
    return (action === 'sync' ? instanceRefusalOf(object, app) : undefined) ?? planned;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return error.message;
  }
}

function basisOf(app: App, action: ActionName): string {
  return digestOf([app.metadata.uid, BUTTONS[action].basisOf?.(app)]);
}

function currentDeployOf(app: App): number | undefined {
  return readableRecordOf(app)?.deploys?.[0]?.number;
}

function pendingDiffOf(app: App): string | undefined {
  const { pending } = app.status ?? {};
  const isRelease = pending?.reason === 'AwaitingApproval' && !isPendingPrune(pending);
  return isRelease
    ? urlOf('pending-changes', app, { id: pending.id, from: `${currentDeployOf(app) ?? ''}` })
    : undefined;
}

function urlOf(path: string, { metadata: { namespace, name } }: App, query: Record<string, string>): string {
  return `${path}?${new URLSearchParams({ namespace, name, ...query }).toString()}`;
}
