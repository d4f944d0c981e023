import { z } from 'zod';
import { cluster } from './cluster.ts';
import { deployment } from './deploy.ts';
import { descriptor } from './descriptor.ts';
import { duration, namespaceName, objectName, parseSpec, withRules } from './fields.ts';
import { approval, windows } from './gates.ts';
import { notifications } from './notifications.ts';
import { promotion } from './promotion.ts';
import { source } from './sources.ts';
import { overlays, step } from './steps.ts';
import { valuesFrom } from './values.ts';

const dependency = z.strictObject({
  name: objectName.describe('The name of the App.'),
  namespace: namespaceName.optional().describe("Its namespace. Default: this App's."),
});

export const appSpec = withRules(
  z.strictObject({
    serviceAccountName: objectName
      .optional()
      .describe(
        "The account, in the App's namespace, that reads, applies and deletes. With cluster, it only signs in to clouds, and is optional.",
      ),
    cluster: cluster.optional().describe('Deploy to another cluster.'),
    defaultNamespace: namespaceName.optional().describe("For namespaced objects that name none. Default: the App's."),
    releaseName: objectName.optional().describe("app.name in templates. Default: the App's name."),
    syncPeriod: duration.default('30s').describe('How often sources are polled. Retries double from 1s up to this.'),
    paused: z.boolean().default(false).describe('Start no further runs. Deletion still works.'),
    canceled: z.boolean().default(false).describe('Like paused, and also abort the run under way.'),
    noopDelete: z.boolean().default(false).describe('Deleting the App leaves its objects exactly as they are.'),
    fetch: z.array(source).min(1).max(32).describe('Where the files come from.'),
    values: z.record(z.string(), z.unknown()).optional().describe('Data values for every template step. These win.'),
    valuesFrom: valuesFrom.optional().describe('Where further values come from, later over earlier.'),
    template: z.array(step).max(16).optional().describe('Steps, in order. Default: inferred from the files.'),
    overlays: overlays.describe('Kustomize patches for what the steps give. They are no templates.'),
    deploy: z.array(deployment).min(1).max(1).optional().describe('How to deploy. Exactly one entry.'),
    dependsOn: z.array(dependency).max(64).optional().describe('Apps that must be Ready before this one deploys.'),
    windows: windows.optional().describe('When a deploy may start. Default: at any time.'),
    approval: approval.describe('With manual, each change waits for towline approve.'),
    promotion: promotion.optional().describe('Whose revisions the App deploys, and when it has verified one itself.'),
    descriptor: descriptor.optional().describe('What the App is, for people and dashboards.'),
    notifications: notifications.optional().describe('Whom to tell of failures, recoveries and new revisions.'),
  }),
  {
    cel: 'has(self.serviceAccountName) || has(self.cluster)',
    holds: (spec) => spec.serviceAccountName !== undefined || spec.cluster !== undefined,
    message: 'set serviceAccountName or cluster',
  },
  {
    cel: 'has(self.serviceAccountName) || !has(self.cluster) || !has(self.cluster.provider)',
    holds: (spec) => spec.serviceAccountName !== undefined || spec.cluster?.provider === undefined,
    message: 'cluster.provider needs serviceAccountName',
  },
);

export type AppSpec = z.output<typeof appSpec>;
/** A spec as people write it, without defaults. */
export type AppSpecInput = z.input<typeof appSpec>;

export function parseAppSpec(spec: unknown): AppSpec {
  return parseSpec(appSpec, spec);
}
