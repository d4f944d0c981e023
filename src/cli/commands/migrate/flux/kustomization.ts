import { textAt, type JsonMap } from '../../../../api/json.ts';
import { groupOf } from '../../../../api/object.ts';
import { unlessEmpty, type ConversionContext, type Draft } from '../draft.ts';
import type { Field } from '../field.ts';
import { asTemplate } from '../kustomize.ts';
import { Sources } from './artifact.ts';
import { decryptionOf } from './decryption.ts';
import { isFluxGroup } from './kinds.ts';
import { layoutOf, type Layout } from './layout.ts';
import * as settings from './settings.ts';
import { scopeOf, substituteStepOf } from './variables.ts';

/** Converts a Kustomization without its repository, for `migrate -f`. */
export function fromFlux(object: Field, context: ConversionContext): Draft {
  const spec = object.at('spec');
  const sources = new Sources(context);
  const source = sources.open(spec.at('sourceRef'), context.namespace);
  for (const key of ['ignore', 'sparseCheckout']) source.spec.at(key).dropAndPause('the App sees every file');

  const { mounts } = sources.artifactOf(source);
  for (const { name } of sources.needs) {
    spec.at('sourceRef').note(`is in another namespace. Copy the Secret ${name} from there to the App's.`);
  }
  spec.at('ignoreMissingComponents').drop('remove the components that the repository lacks');
  if (spec.at('healthChecks').isSet) {
    spec.at('healthChecks').note('is left out: the App waits for all the objects that it deploys, and for no others');
  }
  const components = spec
    .at('components')
    .items()
    .map((component) => component.requiredText());
  const layout = layoutOf(mounts, spec.at('path'), components, undefined);
  const app = appSpecOf(spec, context, { sources, layout, kustomize: kustomizeOf(spec, layout) });
  return { namespace: context.namespace, spec: { ...app, dependsOn: unlessEmpty(settings.dependenciesOf(spec)) } };
}

/** `ownImages` are the images that the folder's kustomization changes, if that is known. */
export function kustomizeOf(spec: Field, { path, components }: Layout, ownImages?: readonly string[]): JsonMap {
  const images = spec.at('images').items().map(settings.imageOf);
  const isAlsoOwn = (name = ''): boolean => ownImages?.includes(name) ?? true;
  if (images.some(({ name, newTag, digest }) => (newTag ?? digest) === undefined && isAlsoOwn(name))) {
    spec.at('images').note('has an entry with no tag, so a tag that the kustomization gives that image stays', true);
  }
  return {
    path,
    namespace: spec.at('targetNamespace').text(),
    namePrefix: spec.at('namePrefix').text(),
    nameSuffix: spec.at('nameSuffix').text(),
    components: unlessEmpty(components),
    patches: unlessEmpty(settings.patchesIn(spec).map((one) => ({ ...one, patch: asTemplate(one.patch) }))),
    // Flux replaces the kustomization's entry, while a step would keep its newName.
    images: unlessEmpty(
      images.map((one) => ({ ...one, newName: one.newName ?? (isAlsoOwn(one.name) ? one.name : undefined) })),
    ),
  };
}

/** Whether a patch can change only Flux's own objects. */
export function patchesOnlyFlux(entry: unknown): boolean {
  const [group, kind] = ['group', 'kind'].map((key) => textAt(entry, 'target', key));
  if (group !== undefined || kind !== undefined) return group ? isFluxGroup(group) : kind === 'HelmRelease';
  const versions = Array.from(textAt(entry, 'patch')?.matchAll(/^apiVersion: *["']?([\w./-]+)/gm) ?? []);
  const hasTarget = (entry as JsonMap).target !== undefined;
  return !hasTarget && versions.length > 0 && versions.every(([, version = '']) => isFluxGroup(groupOf(version)));
}

export interface Parts {
  sources: Sources;
  layout: Layout;
  kustomize: JsonMap;
  /** They come before the Kustomization's common metadata. */
  overlays?: JsonMap[];
  /** Whether `healthChecks` names an object of the App's. By default any entry counts. */
  checksOwn?: boolean;
  /** The files that it reads, as git has them. */
  texts?: readonly string[];
  /** The Secret that decrypts them if the Kustomization names none. */
  defaultKeys?: string;
}

export function appSpecOf(spec: Field, context: ConversionContext, parts: Parts): JsonMap {
  const { sources, layout, kustomize, overlays = [], checksOwn = spec.at('healthChecks').isSet } = parts;
  const postBuild = spec.at('postBuild');
  const read = ['substitute', 'substituteFrom', 'substituteStrategy'].map((key) => [key, postBuild.at(key).take()]);
  const scope = scopeOf(Object.fromEntries(read), context.namespace);
  spec.at('healthChecks').take();
  spec.at('interval').drop("drift is corrected at once, and the source's interval is the syncPeriod");
  spec.at('retryInterval').drop('retries start after 1s, and double up to the syncPeriod');
  spec.at('force').drop('annotate each object that may be recreated with towline.dev/replace');
  spec.at('validation').drop('the API server checks each object');
  const prune = spec.at('prune').flag() ?? false;
  const apply = {
    adopt: true,
    prune,
    wait: spec.at('wait').flag() === true || checksOwn,
    timeout: settings.timeoutOf(spec.at('timeout')),
    healthChecks: settings.healthChecksOf(spec),
    ignoreFields: settings.ignoredFieldsOf(spec.at('ignore')),
  };
  return {
    ...settings.identityOf(spec, context),
    defaultNamespace: spec.at('targetNamespace').text(),
    syncPeriod: sources.syncPeriod,
    paused: spec.at('suspend').flag() || sources.isSuspended || undefined,
    noopDelete: isOrphaning(spec.at('deletionPolicy'), prune) || undefined,
    fetch: layout.fetch,
    values: scope?.fixed.size ? Object.fromEntries(scope.fixed) : undefined,
    template: [
      ...decryptionOf(spec.at('decryption'), parts.texts, parts.defaultKeys),
      { kustomize },
      ...(scope ? [substituteStepOf(scope)] : []),
    ],
    overlays: unlessEmpty([...overlays, ...settings.commonMetadataOf(spec.at('commonMetadata'))]),
    deploy: [{ apply }],
  };
}

function isOrphaning(field: Field, prune: boolean): boolean {
  const policy = field.text() ?? 'MirrorPrune';
  if (policy === 'Orphan') return true;
  if (policy !== 'MirrorPrune' && !prune) field.drop('an App that does not prune also keeps its objects at teardown');
  return false;
}
