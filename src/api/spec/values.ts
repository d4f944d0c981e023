import { z } from 'zod';
import { exactlyOneOf, filePath, objectName, withRules } from './fields.ts';
import { GENERATOR_KINDS, generators } from './generators.ts';

const valuesRef = withRules(
  z.strictObject({
    name: objectName.describe("Its name, in the App's namespace."),
    key: z.string().min(1).max(253).optional().describe('Read only this key. Default: every key, in sorted order.'),
    targetPath: z
      .string()
      .min(1)
      .max(1024)
      .optional()
      .describe("Use the key's text as the one value at this dotted path, instead of reading it as YAML."),
    optional: z.boolean().optional().describe('If it or its key is missing, it gives no values instead of an error.'),
  }),
  {
    cel: '!has(self.targetPath) || has(self.key)',
    holds: (ref) => ref.targetPath === undefined || ref.key !== undefined,
    message: 'targetPath needs key',
  },
);

const downwardItem = withRules(
  z.strictObject({
    name: z.string().min(1).max(1024).describe('The dotted path of the value to set.'),
    fieldPath: z
      .string()
      .max(512)
      .optional()
      .describe("A field of the App: metadata.name, .namespace, .uid, .labels, .annotations, or .labels['key']."),
    kubernetesVersion: z.strictObject({}).optional().describe("The target cluster's version."),
    kubernetesAPIs: z.strictObject({}).optional().describe('The group versions that the target cluster serves.'),
    kappControllerVersion: z.strictObject({}).optional().describe("Towline's version."),
  }),
  exactlyOneOf('fieldPath', 'kubernetesVersion', 'kubernetesAPIs', 'kappControllerVersion'),
);

const valuesOrigin = withRules(
  z.strictObject({
    secretRef: valuesRef.optional().describe('A Secret whose keys hold YAML documents.'),
    configMapRef: valuesRef.optional().describe('A ConfigMap whose keys hold YAML documents.'),
    path: filePath.optional().describe('A YAML file among the fetched files.'),
    optional: z
      .boolean()
      .optional()
      .describe('If the file at path is missing, it gives no values instead of an error.'),
    downwardAPI: z
      .strictObject({ items: z.array(downwardItem).max(32).describe('The values to set.') })
      .optional()
      .describe('Facts about the App and its cluster.'),
    ...generators,
  }),
  exactlyOneOf('secretRef', 'configMapRef', 'path', 'downwardAPI', ...GENERATOR_KINDS),
  {
    cel: '!has(self.optional) || has(self.path)',
    holds: (origin) => origin.optional === undefined || origin.path !== undefined,
    message: 'optional needs path. For a Secret or ConfigMap, put it beside the name',
  },
);

export const valuesFrom = z.array(valuesOrigin).max(32);

export type ValuesOrigin = z.output<typeof valuesOrigin>;
export type DownwardItem = z.output<typeof downwardItem>;
export type ValuesRef = z.output<typeof valuesRef>;
