import { z } from 'zod';
import { appSpec } from '../../api/spec/app.ts';
import { definitionSpec } from '../../api/spec/definition.ts';
import { filePath } from '../../api/spec/fields.ts';
import { binding } from './bindings.ts';

export const MAX_CRDS = 64;
export const MAX_DIRECTORIES = 16;
export const MAX_BINDINGS = 256;

const engine = z.strictObject({ type: z.enum(['helm', 'kustomize', 'nunjucks']) }).optional();

const hook = z.strictObject({
  directory: filePath,
  engine,
  prefixNames: z.boolean().optional(),
  bindings: z.array(binding).max(MAX_BINDINGS).optional(),
});

const definition = z.strictObject(definitionSpec.shape).pick({
  allowedClusterKinds: true,
  allowedNamespaces: true,
  allowOverlays: true,
  allowBreakingChanges: true,
  statusFields: true,
  rollout: true,
});

const behavior = z.strictObject({
  engine,
  hooks: z.strictObject({
    postCreate: z.array(hook).min(1).max(MAX_DIRECTORIES),
    postUpdate: z.array(hook).max(MAX_DIRECTORIES).nullish(),
  }),
  deploy: appSpec.shape.deploy,
  definition: definition.optional(),
});

/** The schema of stack.yaml. */
export const stackFile = z.strictObject({
  behaviors: z.strictObject({
    engine,
    crds: z
      .record(z.string(), behavior)
      .refine((crds) => Object.keys(crds).length <= MAX_CRDS, `there are more than ${MAX_CRDS} CRDs`)
      .nullish(),
  }),
});

/** The file as written, without the defaults of the App's and the AppDefinition's schemas. */
export type StackFile = z.input<typeof stackFile>;
export type Behavior = z.input<typeof behavior>;
export type Hook = z.input<typeof hook>;
export type StackEngine = NonNullable<Hook['engine']>['type'];
