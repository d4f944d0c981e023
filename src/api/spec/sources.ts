import { z } from 'zod';
import { PROVIDERS } from '../cloud.ts';
import { exactlyOneOf, filePath, localRef, objectName, paths, withRules } from './fields.ts';
import { cosignVerification } from './verification.ts';

export const url = z.string().min(1).max(2048);
const subPath = filePath.optional().describe('The folder to deploy. Default: all of the source.');
export const registryLogin = {
  secretRef: localRef(
    'A Secret with username and password, token or a docker config, and optionally ca.crt.',
  ).optional(),
  provider: z.enum(PROVIDERS).optional().describe("Sign in to this cloud's registry as the App's service account."),
};

export const semver = z.strictObject({
  constraints: z.string().max(256).optional().describe('A range, such as ">=1.2.0 <2.0.0". Default: any version.'),
  prereleases: z
    .strictObject({
      identifiers: z.array(z.string().max(64)).max(16).optional().describe('Only those with one of these, such as rc.'),
    })
    .optional()
    .describe('If set, prereleases count too.'),
});
const selection = z.strictObject({ semver: semver.describe('The highest tag that is a fitting semantic version.') });

const git = withRules(
  z.strictObject({
    url: url.describe('The repository, as an https://, http:// or ssh:// URL, or as user@host:path.'),
    ref: z
      .string()
      .min(1)
      .max(255)
      .optional()
      .describe("A branch, a tag, a full ref or a full commit id. Default: the remote's default branch."),
    refSelection: selection.optional().describe('Chooses a tag, in place of ref.'),
    subPath,
    secretRef: localRef(
      "A Secret with username and password, a token or a GitHub App's keys, and optionally ca.crt; or with an SSH key and known hosts.",
    ).optional(),
    submodules: z.boolean().optional().describe('If true, submodules are fetched too.'),
    verification: z
      .strictObject({ publicKeysSecretRef: localRef('A Secret whose values are OpenPGP or SSH public keys.') })
      .optional()
      .describe('Deploys only a commit or annotated tag that one of these keys has signed.'),
  }),
  {
    cel: '!has(self.ref) || !has(self.refSelection)',
    holds: ({ ref, refSelection }) => ref === undefined || refSelection === undefined,
    message: 'set ref or refSelection, not both',
  },
);

const http = z.strictObject({
  url: url.describe('A tar, tar.gz or zip archive, or a single file.'),
  sha256: z
    .string()
    .regex(/^[0-9a-fA-F]{64}$/)
    .optional()
    .describe('The digest that the download must have. With it the URL is not polled.'),
  subPath,
  secretRef: localRef('A Secret with username and password, or token, and optionally ca.crt.').optional(),
});

const image = z.strictObject({
  url: url.describe('The artifact, as in example.com/shop:1.0.0 or example.com/shop@sha256:DIGEST.'),
  tagSelection: selection.optional().describe('Chooses a tag, for a url that has none.'),
  subPath,
  ...registryLogin,
  verification: cosignVerification,
});

const helmChart = z.strictObject({
  name: z
    .string()
    .max(253)
    .regex(/^\w[\w./-]*$/)
    .describe("The chart's name in the repository."),
  version: z.string().max(256).optional().describe('A version or a range. Default: the highest that is no prerelease.'),
  repository: z
    .strictObject({
      url: url.describe('The URL that helm repo add takes, or oci:// with the path that the chart lies under.'),
      ...registryLogin,
    })
    .describe('Where the chart is published.'),
  verification: cosignVerification,
});

const filesFrom = z.strictObject({
  name: objectName.describe("Its name, in the App's namespace."),
  directoryPath: filePath.optional().describe('The folder that the files appear in.'),
});

const inline = z.strictObject({
  paths: z.record(z.string(), z.string()).optional().describe('File contents by path.'),
  pathsFrom: z
    .array(
      withRules(
        z.strictObject({
          secretRef: filesFrom.optional().describe('A Secret whose keys become files.'),
          configMapRef: filesFrom.optional().describe('A ConfigMap whose keys become files.'),
        }),
        exactlyOneOf('secretRef', 'configMapRef'),
      ),
    )
    .max(64)
    .optional()
    .describe('Files from Secrets and ConfigMaps.'),
});

export const source = withRules(
  z.strictObject({
    path: filePath.optional().describe('Where steps see these files. Default: the root if alone, else 0/, 1/, ...'),
    include: paths.describe('Only the files that these patterns match are read as manifests or templates.'),
    exclude: paths.describe('The files that these patterns match are not read as manifests or templates.'),
    git: git.optional().describe('A git repository.'),
    inline: inline.optional().describe('Files written in the App, or held in Secrets and ConfigMaps.'),
    http: http.optional().describe('An archive or a file on a web server.'),
    image: image.optional().describe('The files of an artifact or image in an OCI registry.'),
    helmChart: helmChart.optional().describe('A chart from a Helm repository or an OCI registry.'),
  }),
  exactlyOneOf('git', 'inline', 'http', 'image', 'helmChart'),
);

export type SourceSpec = z.output<typeof source>;
export type GitSpec = z.output<typeof git>;
export type HttpSpec = z.output<typeof http>;
export type ImageSpec = z.output<typeof image>;
export type RegistrySpec = Pick<ImageSpec, keyof typeof registryLogin | 'verification'>;
export type HelmChartSpec = z.output<typeof helmChart>;
export type SemverSelection = z.output<typeof semver>;
export type InlineSpec = z.output<typeof inline>;
