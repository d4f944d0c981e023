import { z } from 'zod';
import { cluster } from './cluster.ts';
import { durationFrom, namespaceName, objectName } from './fields.ts';

const upstream = z.strictObject({
  name: objectName.describe('The name of the App.'),
  namespace: namespaceName.optional().describe("Its namespace. Default: this App's."),
  cluster: cluster.optional().describe("The cluster that holds the App. Default: this App's."),
});

export const promotion = z.strictObject({
  from: z
    .array(upstream)
    .max(256)
    .optional()
    .describe('Deploy the newest revision that these Apps have verified, whatever the head of the branch is.'),
  soak: durationFrom('0s')
    .optional()
    .describe(
      'The App has verified a revision once it has been Ready on it, without a break, for so long. Default: 0s.',
    ),
  plan: z
    .string()
    .min(1)
    .max(63)
    .optional()
    .describe("The agent runs this plan after each deploy. It must also succeed, within the deploy's timeout."),
});

export type Promotion = z.output<typeof promotion>;
export type Upstream = z.output<typeof upstream>;
