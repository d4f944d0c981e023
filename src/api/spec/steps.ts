import { z } from 'zod';
import { exactlyOneOf, filePath, namespaceName, objectName, paths, withRules } from './fields.ts';
import { sops } from './sops.ts';
import { source } from './sources.ts';
import { valuesFrom } from './values.ts';

const ownValues = valuesFrom.optional().describe('Values for this step alone, under spec.valuesFrom and spec.values.');
const text = (description: string): z.ZodOptional<z.ZodString> => z.string().max(1024).optional().describe(description);

const nunjucks = z.strictObject({
  paths: paths.describe('The files and folders to render. Default: all.'),
  exclude: paths.describe('Files, folders and glob patterns to leave out.'),
  valuesFrom: ownValues,
});

const chartRepository = source.shape.helmChart
  .unwrap()
  .shape.repository.extend({
    url: z
      .string()
      .min(1)
      .max(2048)
      .describe('The repository as Chart.yaml or helmCharts has it, or the start of that.'),
  })
  .describe('A repository and its login.');

const helmTemplate = z.strictObject({
  path: filePath.optional().describe("The chart's folder. Default: the source whose root has a Chart.yaml."),
  name: objectName.max(53).optional().describe("The release's name. Default: spec.releaseName."),
  namespace: namespaceName
    .optional()
    .describe("The release's namespace, where its objects go if they name none. Default: spec.defaultNamespace."),
  repositories: z.array(chartRepository).max(16).optional().describe("Logins for the chart's private dependencies."),
  skipCrds: z.boolean().optional().describe('Leave out the crds/ folders of the chart and of its subcharts.'),
  valuesFrom: ownValues,
});

const patch = z.strictObject({
  patch: z.string().min(1).max(262_144).describe('A strategic merge patch or a JSON patch, as a nunjucks template.'),
  target: z
    .strictObject({
      group: text('The API group.'),
      version: text('The API version.'),
      kind: text('The kind.'),
      name: text('The name, as a regular expression.'),
      namespace: text('The namespace.'),
      labelSelector: text('A selector over labels.'),
      annotationSelector: text('A selector over annotations.'),
    })
    .optional()
    .describe('The objects to patch. Default: the one that the patch names.'),
});

export const overlays = z
  .array(patch.extend({ patch: patch.shape.patch.describe('A strategic merge patch or a JSON patch, as text.') }))
  .max(64)
  .optional();

const image = z.strictObject({
  name: z.string().min(1).max(1024).describe('The image to change, without its tag.'),
  newName: text('Its new name.'),
  newTag: text('Its new tag.'),
  digest: text('Its new digest.'),
});

const pairs = z.record(z.string(), z.string());

const labels = z.strictObject({
  pairs: pairs.describe('Labels for every object.'),
  includeSelectors: z.boolean().optional().describe('Also put them in selectors and pod templates.'),
  includeTemplates: z.boolean().optional().describe('Also put them in pod templates.'),
});

const replicas = z.strictObject({
  name: z.string().min(1).max(253).describe("The workload's name, before any prefix or suffix."),
  count: z.int32().min(0).describe('Its number of replicas.'),
});

const kustomize = z.strictObject({
  path: filePath.optional().describe('The folder to build. Default: the source whose root has a kustomization.'),
  components: z
    .array(filePath.min(1))
    .max(64)
    .optional()
    .describe("Components, after the kustomization's own. A path starts at the folder that is built."),
  repositories: z.array(chartRepository).max(16).optional().describe('Logins for private charts in helmCharts.'),
  clientOnly: z
    .boolean()
    .optional()
    .describe("If true, helmCharts see helm's built-in capabilities, and lookup finds nothing."),
  patches: z.array(patch).max(64).optional().describe("Patches, after the kustomization's own."),
  images: z.array(image).max(64).optional().describe("Image changes, over the kustomization's own."),
  replicas: z.array(replicas).max(64).optional().describe("Replica counts, over the kustomization's own."),
  labels: z.array(labels).max(16).optional().describe("Labels, after the kustomization's own."),
  commonAnnotations: pairs.optional().describe("Annotations for every object, over the kustomization's own."),
  namespace: namespaceName.optional().describe("Takes the place of the kustomization's namespace."),
  namePrefix: text("Takes the place of the kustomization's namePrefix."),
  nameSuffix: text("Takes the place of the kustomization's nameSuffix."),
  valuesFrom: ownValues,
});

const ytt = z.strictObject({
  paths: paths.describe('Files and folders; - is the output of the step before. Default: that output, else all files.'),
  inline: source.shape.inline.describe('More files, read after those.'),
  ignoreUnknownComments: z.boolean().optional().describe('Accept comments that start with neither #@ nor #!.'),
  valuesFrom: ownValues,
});

const cue = z.strictObject({
  paths: paths.describe('The files or packages to export. Default: the package at the root.'),
  inputExpression: text('Where the values go, such as "config:". Default: the top level.'),
  outputExpression: text('What holds the objects. Default: the top level.'),
  valuesFrom: ownValues,
});

const substitute = z.strictObject({
  allowMissing: z
    .boolean()
    .optional()
    .describe('A variable that is not set and has no default is empty, not an error.'),
  valuesFrom: ownValues.describe(
    'Values for this step alone, under spec.valuesFrom and spec.values. With no key, each key of a Secret or ConfigMap is one variable.',
  ),
});

const stackPath = filePath.optional().describe("The stack's folder. Default: the source whose root has a stack.yaml.");

const stack = z.strictObject({
  path: stackPath,
  serviceAccountName: objectName
    .optional()
    .describe("The account that deploys each instance, beside that instance's App. Default: spec.serviceAccountName."),
  appNamespace: namespaceName.optional().describe("Where the instances' Apps live. Default: beside each instance."),
});

const stackInstance = z.strictObject({
  path: stackPath,
  crd: z.string().min(1).max(317).describe('The entry of behaviors.crds whose directories are rendered.'),
  valuesFrom: ownValues,
});

const credential = z.strictObject({
  name: z.string().min(1).max(253).describe("The credential's name in the bundle."),
  secretRef: z
    .strictObject({
      name: objectName.describe('Its name, in the namespace of the Jobs.'),
      key: z
        .string()
        .max(253)
        .regex(/^[-._a-zA-Z0-9]+$/)
        .describe('The key that holds the credential.'),
    })
    .describe('The Secret that the Jobs get it from.'),
});

const cnab = z.strictObject({
  path: filePath.optional().describe("The bundle's file or folder. Default: the source whose root has a bundle.json."),
  serviceAccountName: objectName
    .optional()
    .describe('The account that the invocation image runs as. Default: it gets no token.'),
  credentials: z.array(credential).max(64).optional().describe("The bundle's credentials."),
});

export const step = withRules(
  z.strictObject({
    nunjucks: nunjucks.optional().describe('Render the files as nunjucks templates.'),
    helmTemplate: helmTemplate.optional().describe('Render a Helm chart.'),
    kustomize: kustomize.optional().describe('Build a kustomization, over the output of the step before.'),
    ytt: ytt.optional().describe('Render the files, or change the output of the step before, with ytt.'),
    cue: cue.optional().describe('Export objects from CUE.'),
    substitute: substitute.optional().describe('Replace ${NAME} in the objects with values, as Flux does.'),
    cnab: cnab.optional().describe('Run the actions of a CNAB bundle as Jobs.'),
    sops: sops.optional().describe('Decrypt SOPS files for the steps that follow.'),
    stack: stack.optional().describe('Render a stack into AppDefinitions that are pinned to its revision.'),
    stackInstance: stackInstance.optional().describe("Render one instance of a stack's CRD. Its definitions use this."),
  }),
  exactlyOneOf(
    'nunjucks',
    'helmTemplate',
    'kustomize',
    'ytt',
    'cue',
    'substitute',
    'cnab',
    'sops',
    'stack',
    'stackInstance',
  ),
);

export type Overlay = z.output<typeof patch>;
export type StepSpec = z.output<typeof step>;
export type NunjucksSpec = z.output<typeof nunjucks>;
export type HelmSpec = z.output<typeof helmTemplate>;
export type KustomizeSpec = z.output<typeof kustomize>;
export type YttSpec = z.output<typeof ytt>;
export type CueSpec = z.output<typeof cue>;
export type SubstituteSpec = z.output<typeof substitute>;
export type CnabSpec = z.output<typeof cnab>;
export type StackSpec = z.output<typeof stack>;
export type StackInstanceSpec = z.output<typeof stackInstance>;
