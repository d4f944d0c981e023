import { z } from 'zod';
import { duration, exactlyOneOf, namespaceName, withRules } from './fields.ts';

/** It is no default of the schema, which would change the digests of every App that has `deploy`. */
export const DEFAULT_PRUNE_LIMIT = '20%';
/** So many child Apps are within any percentage, or a small parent could remove none. */
export const ALWAYS_PRUNED = 3;
const PERCENTAGE = /^(100|[1-9]?[0-9])%$/;
const NO_LIMIT = 'must be a whole number from 0, or a percentage such as 20%';

const kindName = z.string().min(1).max(63);

const ignoredFields = z.strictObject({
  kind: kindName.optional().describe('Only objects of this kind. Default: every kind.'),
  name: z.string().max(253).optional().describe('Only objects of this name. Default: every name.'),
  paths: z.array(z.string().max(1024).regex(/^\/.+/)).min(1).max(64).describe('JSON pointers, such as /spec/replicas.'),
});

const healthCheck = z.strictObject({
  apiVersion: z.string().min(1).max(317).describe('The API version of the objects to check. Only its group counts.'),
  kind: kindName.describe('The kind of the objects to check.'),
  ready: z.string().min(1).max(4096).describe('CEL over the live object, self: true when it is healthy.'),
  failed: z.string().min(1).max(4096).optional().describe('CEL over self: true when it has failed. Checked first.'),
});

export const clusterKinds = z.array(z.string().min(1).max(317)).max(64).optional();

const confine = z.strictObject({
  clusterKinds: clusterKinds.describe('The cluster-scoped kinds that it may deploy, as Kind or Kind.group.'),
});

const apply = z.strictObject({
  prune: z
    .boolean()
    .default(true)
    .describe('Delete what left the source, once the apply has succeeded. False also keeps everything at teardown.'),
  pruneWhenHealthy: z.boolean().default(false).describe('Prune only after the new objects are healthy.'),
  pruneLimit: z
    .union([z.int().min(0, NO_LIMIT), z.string().regex(PERCENTAGE, NO_LIMIT).max(4)], NO_LIMIT)
    .optional()
    .describe(
      `Removing more child Apps than this number or percentage waits for approval. A percentage lets ${ALWAYS_PRUNED} go. Default: ${DEFAULT_PRUNE_LIMIT}.`,
    ),
  adopt: z.boolean().default(false).describe('Also take objects that carry the marks of Helm, Flux, Argo CD or kapp.'),
  allowEmpty: z.boolean().default(false).describe('Accept a render with no objects.'),
  wait: z.boolean().default(true).describe('Succeed only once the objects are healthy.'),
  timeout: duration.default('5m').describe('How long a deploy may wait before it counts as failed.'),
  drift: z
    .enum(['correct', 'report', 'ignore'])
    .default('correct')
    .describe('What to do when someone else changes or deletes a deployed object.'),
  ignoreFields: z.array(ignoredFields).max(64).optional().describe('Fields set at creation, then left to others.'),
  healthChecks: z.array(healthCheck).max(64).optional().describe('Health rules that replace the built-in ones.'),
  rollbackOnFailure: z
    .boolean()
    .default(false)
    .describe('Return to the last deploy that succeeded when a new one fails.'),
  confine: confine
    .optional()
    .describe("Keep objects and Helm's lookup in defaultNamespace, and take over no object that exists."),
  intoNs: namespaceName.optional().describe('Move every namespaced object into this namespace.'),
  mapNs: z
    .array(
      z
        .string()
        .max(127)
        .regex(/^[a-z0-9-]+=[a-z0-9-]+$/),
    )
    .max(64)
    .optional()
    .describe('Move namespaced objects by from=to. Every namespace in use must be listed.'),
});

export const deployment = withRules(
  z.strictObject({
    apply: apply.optional().describe('Deploy by server-side apply.'),
    kapp: apply.optional().describe('Another spelling of apply.'),
  }),
  exactlyOneOf('apply', 'kapp'),
);

export type ApplyOptions = z.output<typeof apply>;
export type HealthCheck = z.output<typeof healthCheck>;

const DEFAULT_OPTIONS = apply.parse({});

export function applyOptionsOf({ deploy }: { deploy?: z.output<typeof deployment>[] }): ApplyOptions {
  return deploy?.[0]?.apply ?? deploy?.[0]?.kapp ?? DEFAULT_OPTIONS;
}
