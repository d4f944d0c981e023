import { stat } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { APP_API_VERSION, appNameFrom } from '../../api/app.ts';
import { Failure, type FailureDetails } from '../../api/failure.ts';
import type { FetchedSource } from '../../api/files.ts';
import { isMap } from '../../api/json.ts';
import { LABEL } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject, type ObjectMeta } from '../../api/object.ts';
import type { References } from '../../api/references.ts';
import { parseAppSpec, type AppSpec } from '../../api/spec/app.ts';
import { objectName } from '../../api/spec/fields.ts';
import { someOf } from '../../api/wording.ts';
import { isApp } from '../../client/kinds.ts';
import { withoutCopies } from '../../fetch/generators/cluster-metadata.ts';
import { secretTextsOf } from '../../render/renderer.ts';
import type { OfflineFlags } from '../flags.ts';
import { readObjects } from './input.ts';
import type { Inputs, LocalRequest } from './renderer.ts';
import { fetchSources, folderSource, type Downloader } from './sources.ts';

/** An App to render on this machine, with the Secrets and ConfigMaps that the agent would read from the cluster. */
export interface LocalApp extends Inputs {
  metadata: ObjectMeta;
  spec: AppSpec;
  /** The metadata of all Secrets in the files. */
  secrets: readonly ObjectMeta[];
  fetch(downloader: Downloader): Promise<FetchedSource[]>;
}

type Choice = Pick<OfflineFlags, 'name' | 'namespace'>;

export async function appFromFolder(dir: string): Promise<LocalApp> {
  const isFile = (await stat(dir).catch(() => undefined))?.isFile();
  const name = basename(isFile ? dirname(resolve(dir)) : resolve(dir));
  return {
    metadata: { name: objectName.safeParse(name).success ? name : appNameFrom(name) },
    spec: parseAppSpec({ serviceAccountName: 'default', fetch: [{ inline: {} }] }),
    references: referencesAmong([]),
    secretTexts: [],
    secrets: [],
    clusterSecrets: async () => clusterSecretsAmong([]),
    fetch: async () => [await folderSource(dir)],
  };
}

/** `choice` picks one of several Apps. `namespace` is the default for an instance that has none. */
export async function appFromFiles(
  filenames: readonly string[],
  choice: Choice,
  namespace = choice.namespace,
): Promise<LocalApp> {
  const objects = await readObjects(filenames);
  const apps: KubeObject[] = objects.filter(isApp);
  if (objects.some(({ apiVersion, kind }) => apiVersion === APP_API_VERSION && kind !== 'App') && apps.length === 0) {
    apps.push((await import('./instance.ts')).appOfInstanceAmong(objects, namespace));
  }
  const app = chosenAmong(apps, choice, filenames.join(', '));
  const { metadata } = app;
  const spec = parseAppSpec(app.spec);
  const inNamespace = objects.filter(
    ({ metadata: { namespace } }) => !namespace || namespace === (metadata.namespace ?? namespace),
  );
  const references = referencesAmong(inNamespace);
  const secrets = inNamespace.filter((object) => kindKeyOf(object) === 'Secret');
  const secretTexts = secrets.map(dataInFile).flatMap(secretTextsOf);
  const named = [...new Map(secrets.map((secret) => [secret.metadata.name, secret])).values()].map((secret) =>
    withoutCopies(secret.metadata, dataInFile(secret)),
  );
  return {
    metadata,
    spec,
    references,
    secretTexts,
    secrets: named,
    clusterSecrets: async () => clusterSecretsAmong(named),
    fetch: (downloader) => fetchSources(spec.fetch, downloader),
  };
}

function chosenAmong(apps: readonly KubeObject[], { name, namespace }: Choice, files: string): KubeObject {
  if (apps.length === 0) {
    const hint = 'For an instance, add its AppDefinition with another -f. For manifests or templates, leave out -f.';
    throw new Error(`${files} must contain one App of ${APP_API_VERSION}, not 0. ${hint}`);
  }
  const fits = ({ metadata }: KubeObject): boolean =>
    metadata.name === (name ?? metadata.name) &&
    (namespace === undefined || namespace === (metadata.namespace ?? namespace));
  const [app, another] = apps.length === 1 ? apps : apps.filter(fits);
  if (app !== undefined && another === undefined) return app;
  const names = apps.map(({ metadata }) => [metadata.namespace, metadata.name].filter(Boolean).join('/'));
  throw new Error(`there are ${apps.length} Apps in ${files}: ${someOf(names, 6)}. Choose one with --name and -n`);
}

/** Files without any such Secret say nothing about the clusters, and must not pass for an empty list. */
function clusterSecretsAmong(secrets: readonly ObjectMeta[]): readonly ObjectMeta[] | Failure {
  if (secrets.some(({ labels }) => labels?.[LABEL.cluster] !== undefined)) return secrets;
  return new Failure({
    stage: 'spec',
    reason: 'ReferenceNotFound',
    cause: `no Secret of the App's namespace in the files has the label ${LABEL.cluster}`,
    hint: 'No cluster is contacted, so add those Secrets with another -f, or give the list with --values.',
  });
}

const notInFiles = (named: string): Pick<FailureDetails, 'cause' | 'hint'> => ({
  cause: `the App names ${named}, which is in none of the files`,
  hint: 'No cluster is contacted, so add it with another -f.',
});

/** `whyMissing` words the failure for a Secret or ConfigMap that is not among the objects. */
export function referencesAmong(objects: readonly KubeObject[], whyMissing = notInFiles): References {
  return (kind, name) => {
    const found = objects.findLast((object) => kindKeyOf(object) === kind && object.metadata.name === name);
    if (found !== undefined) return { data: dataInFile(found), version: '' };
    throw new Failure({ stage: 'spec', reason: 'ReferenceNotFound', ...whyMissing(`${kind} ${name}`) });
  };
}

/** Unlike an object from the API server, one from a file may have `stringData`, or values that are not strings. */
export function dataInFile(object: KubeObject): Map<string, Buffer> {
  const decoded = (field: string, encoding: BufferEncoding): [string, Buffer][] =>
    Object.entries(isMap(object[field]) ? object[field] : {}).map(([key, text]) => {
      if (typeof (text ?? '') === 'string') return [key, Buffer.from((text ?? '') as string, encoding)];
      throw new Error(`${object.kind} ${object.metadata.name}: ${field}.${key} is not a string. Put it in quotes.`);
    });
  const [base64, plain] = object.kind === 'Secret' ? ['data', 'stringData'] : ['binaryData', 'data'];
  return new Map([...decoded(base64, 'base64'), ...decoded(plain, 'utf8')]);
}

/** The part of a render request that comes from flags when there is no cluster. */
export function offlineRequest(app: LocalApp, flags: OfflineFlags): Omit<LocalRequest, 'sources'> {
  const { name = app.metadata.name, namespace = app.metadata.namespace ?? 'default' } = flags;
  return {
    app: { metadata: { ...app.metadata, name, namespace }, spec: withEngine(app.spec, flags.engine) },
    cluster: { version: flags.kubeVersion, groupVersions: flags.apiVersions?.flatMap((list) => list.split(',')) },
    onlyManifests: flags.engine === 'plain',
  };
}

/** --engine replaces the inferred engine. An App's own steps take precedence, except over `plain`. */
function withEngine(spec: AppSpec, engine: OfflineFlags['engine']): AppSpec {
  const { template = [] } = spec;
  const decrypting = template.filter(({ sops }) => sops !== undefined);
  if (engine === 'plain') return { ...spec, template: decrypting };
  if (engine === undefined || decrypting.length < template.length) return spec;
  return { ...spec, template: [...template, { [engine === 'helm' ? 'helmTemplate' : engine]: {} }] };
}
