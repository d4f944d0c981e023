import { z } from 'zod';
import { APP_API_VERSION, type App, type AppName } from './app.ts';
import { textAt, type JsonMap } from './json.ts';
import { ANNOTATION, annotationOf } from './marks.ts';
import { groupOf, idOf, objectKey, type KubeObject, type ObjectMeta } from './object.ts';
import type { AppSpecInput } from './spec/app.ts';
import { valuesMap, type DefinitionSpec } from './spec/definition.ts';
import { appStatus } from './status.ts';

export const PREDEFINED_KIND = 'PredefinedApp';

const revision = z.object({
  id: z.string().describe('Identifies it, on the Apps that have it.'),
  template: valuesMap.describe("The App's spec, before an instance's values."),
});

export const definitionStatus = z.object({
  observedGeneration: z.int().optional().describe('The generation of the definition that this status tells of.'),
  conditions: appStatus.shape.conditions.describe('As on an App. Ready says that the kind is served as written.'),
  friendlyDescription: appStatus.shape.friendlyDescription,
  instancesReady: z.string().optional().describe('How many of the instances are Ready, such as 3/4.'),
  instancesUpdated: z.string().optional().describe('How many of the instances have the newest template and defaults.'),
  revisions: z.array(revision).optional().describe('The templates in use, the newest first.'),
  acceptedSchema: valuesMap.optional().describe('Without a crd: the schema that PredefinedApps are checked against.'),
});

export const instanceStatus = appStatus
  .pick({
    conditions: true,
    friendlyDescription: true,
    usefulErrorMessage: true,
    attemptedRevision: true,
    appliedRevision: true,
    componentsReady: true,
    components: true,
  })
  .extend({
    observedGeneration: z.int().optional().describe('The generation of the instance that this status tells of.'),
    app: z
      .object({ namespace: z.string().describe('Its namespace.'), name: z.string().describe('Its name.') })
      .optional()
      .describe('The App that deploys the instance.'),
  });

/** What an edit of a definition passes on to its instances. */
export interface Revision {
  id: string;
  template: AppSpecInput;
}

export type DefinitionStatus = Omit<z.output<typeof definitionStatus>, 'revisions'> & { revisions?: Revision[] };
export type InstanceStatus = z.output<typeof instanceStatus>;

export interface Definition extends KubeObject {
  spec: DefinitionSpec;
  status?: DefinitionStatus;
}

/** An object of a definition's kind, or a PredefinedApp. */
export interface Instance extends KubeObject {
  metadata: ObjectMeta & AppName;
  spec?: JsonMap;
  status?: InstanceStatus & JsonMap;
}

export function instanceKey(instance: KubeObject): string {
  return objectKey(idOf(instance));
}

/** What an instance's App was last generated from. `templated` lists the steering fields, such as `paused`, that its template set. */
export function originOf(app: App): { revision?: string; input?: string; templated: string[] } {
  const [revision, input, ...templated] = annotationOf(app, ANNOTATION.template)?.split(';') ?? [];
  return { revision, input, templated };
}

export function isPredefined({ apiVersion, kind }: KubeObject): boolean {
  return apiVersion === APP_API_VERSION && kind === PREDEFINED_KIND;
}

export function isInstanceOf({ metadata, spec: { crd } }: Definition, object: KubeObject): boolean {
  if (crd !== undefined) return object.kind === crd.name && groupOf(object.apiVersion) === crd.apiGroup;
  return isPredefined(object) && textAt(object, 'spec', 'definitionRef', 'name') === metadata.name;
}

export function pluralOf({ name, plural }: { name: string; plural?: string }): string {
  return (
    plural ??
    `${name
      .toLowerCase()
      .replace(/(s|x|ch|sh)$/, '$1e')
      .replace(/([^aeiou])y$/, '$1ie')}s`
  );
}
