// What an App has verified, as its status and its record hold it. Later stages of a promotion read the status.
import { z } from 'zod';

export const time = z.string().meta({ format: 'date-time' });

export const sourceRevision = z.object({
  source: z.string().describe('A digest of where the source is. Apps with a common source have the same one.'),
  revision: z.string().describe('The revision of that source.'),
  refs: z
    .array(z.string())
    .optional()
    .describe('For git, the branch or tag that gave it, and HEAD for the default branch.'),
  seen: z.number().describe('A time at which it was the newest, in milliseconds since 1970. This orders revisions.'),
});

export const images = z.array(z.string()).optional().describe('The images that imageTag chose, with tag and digest.');

export const version = z.object({
  revision: z.string().describe('The revision of the sources.'),
  images,
  sources: z.array(sourceRevision).describe('The same for each git, image and chart source, and each imageTag.'),
});

export const verified = version.extend({
  number: z.int().describe('The deploy that earned the verdict.'),
  time: time.describe('When it did.'),
});

export const verification = z.object({
  revision: z.string().describe('The revision that is deployed and not verified.'),
  images,
  state: z.enum(['Soaking', 'AwaitingPlan', 'Failed']).describe('Whether it is on its way to being verified.'),
  until: time.optional().describe('When the soak ends, or the plan times out.'),
  message: z.string().describe('The state, for people.'),
});

export type SourceRevision = z.output<typeof sourceRevision>;
export type Version = z.output<typeof version>;
export type Verified = z.output<typeof verified>;
export type Verification = z.output<typeof verification>;
