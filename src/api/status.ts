import { z } from 'zod';
import { cause, commit } from './cause.ts';
import { helmReleaseStatus } from './helm-release.ts';
import { promotionStatus } from './promotion.ts';
import { images, time, verification, verified } from './verdict.ts';

export const PHASES = ['Reconciling', 'ReconcileSucceeded', 'ReconcileFailed', 'Deleting', 'DeleteFailed'] as const;
export type Phase = (typeof PHASES)[number];

/** To the second, as the API server keeps times. */
export function timeOf(date: Date): string {
  return date.toISOString().replace(/\.\d+Z$/, 'Z');
}

const condition = z.object({
  type: z.string().describe(`One of ${PHASES.join(', ')}, Ready, Stalled.`),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether the condition holds.'),
  reason: z.string().describe('The cause, as one CamelCase word.'),
  message: z.string().describe('The cause, for people.'),
  observedGeneration: z.int().describe('The generation of the App that this tells of.'),
  lastTransitionTime: time.describe('When status last changed.'),
});

const objectFields = {
  apiVersion: z.string().describe('The API version of the object.'),
  kind: z.string().describe('The kind of the object.'),
  namespace: z.string().optional().describe('Its namespace, if it has one.'),
  name: z.string().describe('Its name.'),
};

const component = z.object({
  ...objectFields,
  health: z.enum(['Healthy', 'Progressing', 'Failed', 'Missing']).describe('The health of the live object.'),
  message: z.string().optional().describe('Why it is not healthy.'),
});

const notice = z.object({ ...objectFields, message: z.string().describe('What happened to it, and why.') });

const historyEntry = z.object({
  number: z
    .int()
    .optional()
    .describe('The deploy that this is a result of. It names the stored render. Absent if nothing was applied.'),
  rollbackTo: z.int().optional().describe('For a rollback, the number of the deploy that it returned to.'),
  revision: z.string().describe('The revision that was deployed.'),
  commit: commit.optional().describe('Its commit in the first git source.'),
  images,
  promotedByHand: z.boolean().optional().describe('towline promote let the revision through, verified or not.'),
  causes: z
    .array(cause)
    .optional()
    .describe('Why the deploy or the failed render began. A cause that is not known is left out.'),
  generation: z.int().describe('The generation of the App that was deployed.'),
  result: z.enum(['Succeeded', 'Failed']).describe('How the deploy ended.'),
  reason: z.string().optional().describe('Why it failed.'),
  time: time.describe('When it ended.'),
});

const change = z.object({
  ...objectFields,
  action: z.enum(['Add', 'Change', 'Remove']).describe('What the new render does to it.'),
  message: z.string().optional().describe('The fields that change.'),
});

const pending = z.object({
  id: z.string().describe('Identifies its files, values and spec. The annotation towline.dev/approve takes this.'),
  revision: z.string().describe('The revision that waits.'),
  commit: commit.optional().describe('Its commit in the first git source.'),
  images,
  causes: z.array(cause).optional().describe('What has changed since the last release.'),
  reason: z.enum(['AwaitingApproval', 'OutsideWindow', 'Soaking']).describe('The first gate that it has to pass.'),
  nextWindow: time.optional().describe('While the windows are closed: when the next one opens, if within a year.'),
  summary: z.string().describe('How many objects it adds, changes and removes.'),
  changes: z.array(change).describe('Up to 50 of those objects.'),
});

const hold = z.object({
  reason: z.enum(['Rollback', 'RollbackOnFailure']).describe('Whether a person or a failure brought it about.'),
  number: z.int().describe("The rollback's own number in history."),
  rollbackTo: z.int().describe('The number of the deploy that it returned to.'),
  revision: z.string().describe('The revision that the App is held at.'),
  heldBack: z.string().describe('The revision that is not deployed meanwhile.'),
  heldBackCommit: commit.optional().describe('Its commit in the first git source.'),
  images: images.describe('The images from imageTag that are held back with it.'),
  since: time.describe('When the rollback began.'),
});

const echo = (name: string): z.ZodOptional<z.ZodString> =>
  z.string().optional().describe(`The last value of the annotation towline.dev/${name} that the agent acted on.`);

const requests = z.object({
  sync: echo('sync'),
  approve: echo('approve'),
  rollback: echo('rollback'),
  resume: echo('resume'),
  promote: echo('promote'),
  refusal: z.string().optional().describe('Why that rollback was not carried out.'),
});

const generated = z.object({
  targetPath: z.string().describe('The value that the entry sets.'),
  kind: z.string().describe('The kind of entry, such as folders.'),
  query: z.string().describe('What it looks for.'),
  count: z.int().describe('How many it has found.'),
  items: z.array(z.string()).describe('Up to 20 of those.'),
});

const planState = z.enum(['Pending', 'Running', 'Succeeded', 'Failed']);

const planStep = z.object({
  ...objectFields,
  state: planState.describe('How far it is.'),
  message: z.string().optional().describe('What it waits for.'),
});

const planStatus = z.object({
  name: z.string().describe('The name of the plan.'),
  id: z.string().describe('The value of the annotation towline.dev/run that asked for it.'),
  state: planState.describe('How far it is.'),
  message: z.string().optional().describe('Why it failed, or what it waits for.'),
  steps: z.array(planStep).describe('Up to 50 of its objects, in order.'),
});

export const appStatus = z.object({
  observedGeneration: z.int().optional().describe('The generation of the App that this status tells of.'),
  conditions: z
    .array(condition)
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
    .optional()
    .describe('One condition for the phase, Ready, and Stalled while the same inputs would fail again.'),
  friendlyDescription: z.string().optional().describe('The state in one line.'),
  usefulErrorMessage: z.string().optional().describe('The stage, the file and line or object, and the cause.'),
  attemptedRevision: z.string().optional().describe('The newest revision that was tried.'),
  attemptedCommit: commit.optional().describe('Its commit in the first git source.'),
  appliedRevision: z.string().optional().describe('The newest revision that was deployed with success.'),
  appliedCommit: commit.optional().describe('Its commit in the first git source.'),
  appliedDigest: z.string().optional().describe('Identifies the files, values and spec behind appliedRevision.'),
  componentsReady: z.string().optional().describe('How many of the objects are healthy, such as 3/4.'),
  components: z.array(component).optional().describe('Up to 50 of the objects, the unhealthy first.'),
  drifted: z.array(notice).optional().describe('Up to 20 objects that differ from the source and were left so.'),
  deferred: z.array(notice).optional().describe('Up to 20 objects that left the source, and whose delete waits.'),
  kept: z.array(notice).optional().describe('The last 20 objects that were released instead of deleted.'),
  skippedFiles: z.array(z.string()).optional().describe('Up to 20 files that hold no Kubernetes object.'),
  helmReleases: z.array(helmReleaseStatus).optional().describe('Up to 20 Helm releases that the App has taken over.'),
  plans: z.array(z.string()).optional().describe('The names of up to 50 of the plans that can be run.'),
  plan: planStatus.optional().describe('The plan that was last asked for.'),
  pending: pending.optional().describe('The change that waits for approval, a window or the end of a soak.'),
  hold: hold.optional().describe('The rollback that the App is held at.'),
  generated: z.array(generated).optional().describe('What each generator in valuesFrom last found.'),
  verified: verified
    .optional()
    .describe('The newest revision that the App has verified, for the next stage to deploy.'),
  verification: verification.optional().describe('With a soak or a plan: how far the deployed revision is.'),
  failedRevisions: z
    .array(z.string())
    .optional()
    .describe('The last 20 revisions that the App failed on or rolled back.'),
  promotion: promotionStatus.optional().describe('With promotion.from: what the App waits for.'),
  requests: requests.optional().describe('The steering requests that this status answers.'),
  history: z.array(historyEntry).optional().describe('The last 10 results of deploys, the newest first.'),
});

export type AppStatus = z.output<typeof appStatus>;
export type Condition = z.output<typeof condition>;
export type Component = z.output<typeof component>;
export type PlanStatus = z.output<typeof planStatus>;
export type Notice = z.output<typeof notice>;
export type Commit = z.output<typeof commit>;
export type Change = z.output<typeof change>;
export type Pending = z.output<typeof pending>;
export type GeneratedStatus = z.output<typeof generated>;
export type Hold = z.output<typeof hold>;
export type Requests = z.output<typeof requests>;
export type HistoryEntry = z.output<typeof historyEntry>;

/** The one condition whose type is a phase. */
export function phaseConditionOf(status: AppStatus | undefined): Condition | undefined {
  return status?.conditions?.find(({ type }) => (PHASES as readonly string[]).includes(type));
}

/** The subject and author of a revision that was tried, was deployed, waits or is held back. */
export function commitOf(status: AppStatus, revision: string | undefined): Commit | undefined {
  const { pending, hold, history = [] } = status;
  const known = [
    { revision: status.attemptedRevision, commit: status.attemptedCommit },
    { revision: status.appliedRevision, commit: status.appliedCommit },
    { revision: hold?.heldBack, commit: hold?.heldBackCommit },
    pending,
    ...history.flatMap((entry) => [entry, ...(entry.causes ?? [])]),
  ];
  return known.find((one) => one?.commit !== undefined && one.revision === revision)?.commit;
}

/** What a pending release waits for, in words. */
export const AWAITED: Readonly<Record<Pending['reason'], string>> = {
  AwaitingApproval: 'approval',
  OutsideWindow: 'a window',
  Soaking: 'the soak to end',
};

/** The reasons of a wait that a person or the clock ends, so that nothing is wrong however long it lasts. */
export const GATE_REASONS: ReadonlySet<string | undefined> = new Set([...Object.keys(AWAITED), 'AwaitingPromotion']);
