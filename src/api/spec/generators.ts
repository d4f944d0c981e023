// The entries of `valuesFrom` whose value is looked up: a parent App's template loops over it.
import { z } from 'zod';
import { exactlyOneOf, filePath, localRef } from './fields.ts';
import { registryLogin, semver, url } from './sources.ts';

const targetPath = z.string().min(1).max(1024).describe('The dotted path of the value to set.');
const match = z
  .array(filePath.min(1))
  .min(1)
  .max(64)
  .describe("Globs, from the root of the first git source's repository. One that starts with ! excludes.");

export const labelSelector = z.strictObject({
  matchLabels: z.record(z.string(), z.string()).optional().describe('Labels that must have these values.'),
  matchExpressions: z
    .array(
      z.strictObject({
        key: z.string().min(1).max(317).describe('The label.'),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('How it is compared.'),
        values: z.array(z.string().max(63)).max(256).optional().describe('For In and NotIn.'),
      }),
    )
    .max(64)
    .optional()
    .describe('Requirements that must all hold.'),
});

const RANGE_OR_OBJECT = 'must be a range in quotes, such as "1.x", or have only constraints and prereleases';
const oneSelection = exactlyOneOf<{ semver?: unknown; pattern?: unknown }>('semver', 'pattern');

const imageTag = z
  .strictObject({
    url: url.describe('The image without a tag, as in example.com/shop.'),
    ...registryLogin,
    semver: z
      .union([z.string().max(256), semver], RANGE_OR_OBJECT)
      .optional()
      .describe('The highest tag that is a fitting semantic version. Text stands for constraints.'),
    pattern: z
      .string()
      .min(1)
      .max(256)
      .optional()
      .describe('The newest tag that this RE2 expression matches, by the numbers in its groups and then in the tag.'),
    targetPath,
  })
  .refine(oneSelection.holds, oneSelection.message)
  // The API server's CEL cannot see `semver`, which has two types.
  .meta({ oneOf: [{ required: ['semver'] }, { required: ['pattern'] }] });

export const generators = {
  folders: z.strictObject({ match, targetPath }).optional().describe('A list of folders: name and path.'),
  files: z
    .strictObject({ match, targetPath })
    .optional()
    .describe('A list of YAML or JSON files: name, path, folder and content.'),
  clusters: z
    .strictObject({ selector: labelSelector.optional().describe('Only those with these labels.'), targetPath })
    .optional()
    .describe(
      'A list of the Secrets beside the App that have the label towline.dev/cluster: name, labels, annotations.',
    ),
  pullRequests: z
    .strictObject({
      provider: z.enum(['github', 'gitlab', 'gitea']).describe('The kind of forge.'),
      url: url.describe('The repository, as for a git source.'),
      secretRef: localRef(
        "A Secret with a token or a GitHub App's keys, and optionally address and ca.crt.",
      ).optional(),
      labels: z.array(z.string().min(1).max(255)).max(32).optional().describe('Only those with all of these labels.'),
      allowForks: z.boolean().optional().describe('If true, pull requests from forks are listed too.'),
      targetPath,
    })
    .optional()
    .describe('A list of open pull requests: number, branch, commit, title, author and labels.'),
  imageTag: imageTag.optional().describe('The tag and digest of the newest matching image.'),
};

export type GeneratorKind = keyof typeof generators;
export type GeneratorSpec<K extends GeneratorKind = GeneratorKind> = NonNullable<z.output<(typeof generators)[K]>>;
export type LabelSelector = z.output<typeof labelSelector>;

export const GENERATOR_KINDS = Object.keys(generators) as GeneratorKind[];
