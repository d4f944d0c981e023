// How far an App with `promotion.from` is, as its status and its record hold it.
import { z } from 'zod';
import { sourceRevision, verification } from './verdict.ts';

const earlierStage = z.object({
  name: z.string().describe('The name of the App.'),
  namespace: z.string().describe('Its namespace.'),
  cluster: z.string().optional().describe("If it is in another cluster, the Secret with that cluster's kubeconfig."),
  uid: z
    .string()
    .optional()
    .describe('Its UID, if it is in another cluster and may follow this App. This shows a cycle.'),
  verified: z.string().optional().describe('The revision of the common sources that it has verified.'),
  verification: verification.optional().describe("For an App in this App's namespace: what is on its way there."),
  problem: z.string().optional().describe('Why its verdict cannot be read or used.'),
});

const pin = z.object({
  field: z.string().describe('The field of the App that names the source.'),
  revision: z.string().describe('A commit, TAG@DIGEST, a digest, or the version of a chart.'),
  refs: z.array(z.string()).optional().describe('For git, the branch or tag that gave the commit.'),
});

export const promotionStatus = z.object({
  message: z.string().optional().describe('What the App waits for, if anything.'),
  from: z.array(earlierStage).optional().describe('Up to 20 of the Apps in promotion.from, the awaited first.'),
  pins: z.array(pin).optional().describe('The revisions that are fetched in place of the newest.'),
  refusal: z.string().optional().describe('Why the request in requests.promote was not carried out.'),
});

/** A revision that `towline promote` chose. It stands until the App takes a later one. */
const promotedRevision = sourceRevision.extend({
  /** The field of the App that names the source. */
  field: z.string(),
  /** When it was chosen, in milliseconds since 1970. A revision that was the newest only before then is no later one. */
  time: z.number(),
  /** The source's newest revision at that time. */
  head: z.string(),
  /** What the App ran and was offered then. Whoever chose another revision wants neither. */
  passedOver: z.array(z.string()),
  /** It has passed the other gates. */
  isTaken: z.boolean().optional(),
});

export const promotionRecord = z.object({
  /** The sources that the App has had in common with the Apps in `promotion.from`, and a digest of that list. */
  common: z.object({ from: z.string(), sources: z.array(z.string()) }).optional(),
  byHand: z.array(promotedRevision).optional(),
  /** The last promote request, if it was refused. */
  refusal: z.object({ request: z.string(), message: z.string() }).optional(),
});

export type EarlierStage = z.output<typeof earlierStage>;
export type Pin = z.output<typeof pin>;
export type PromotionStatus = z.output<typeof promotionStatus>;
export type PromotedRevision = z.output<typeof promotedRevision>;
export type PromotionRecord = z.output<typeof promotionRecord>;

/** A value for the annotation `towline.dev/promote`. `id` is any new text without a slash. */
export function promoteRequest(id: string, revision?: string): string {
  return revision === undefined ? id : `${id}/${revision}`;
}

/** Undefined if the request asks for the newest revision. */
export function revisionInRequest(request: string): string | undefined {
  return /\/(.*)/s.exec(request)?.[1]?.trim();
}
