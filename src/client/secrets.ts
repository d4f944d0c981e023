import { LRUCache } from 'lru-cache';
import type { App } from '../api/app.ts';
import { Failure } from '../api/failure.ts';
import { digestOf } from '../api/json.ts';
import { LABEL } from '../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../api/object.ts';
import { readableRecordOf } from '../api/record.ts';
import { dataOf, type ReferencedData } from '../api/references.ts';
import { renderReferencesOf } from '../api/spec/secret-uses.ts';
import type { ObjectName } from '../api/view.ts';
import { compareText } from '../api/wording.ts';
import { Redaction } from '../app/redaction.ts';
import { readSealedRender, storedNamespaceOf } from '../app/storage/stored-render.ts';
import { secretValuesOf, type Redact } from '../apply/redact.ts';
import { secretsUsedBy, type SecretName } from '../apply/redact/foreign-text.ts';
import { mapLimited } from '../host/concurrency.ts';
import { ApiError } from '../kube/errors.ts';
import { named } from '../kube/lists.ts';
import { SECRETS } from '../kube/resources.ts';
import { PARALLEL_LISTS, type ClusterReader } from './reader.ts';

/** For more Secrets of one namespace than this, one list of them all is tried, since the page watches each list. */
const MAX_NAMED_LISTS = 20;

/** The page reads an App again at each change. These keep it from indexing the same secrets each time. */
const referencedData = new WeakMap<KubeObject, ReferencedData>();
const pastRenders = new LRUCache<string, PastRender>({ max: 100 });
const indexed = new LRUCache<string, Redaction>({ max: 20 });

export interface PastRender {
  key: string;
  /** The values of its Secrets, and the other secret values that its objects hold. */
  values: string[];
  secretTexts: string[];
  /** Its Secrets, by `secretKey`. The digest is of their data, or of the placeholders that stand for it. */
  secrets: ReadonlyMap<string, { digest: string; isSealed: boolean }>;
  /** Of its deploy, which began at `time`. */
  number: number;
  time: number;
  hasSucceeded: boolean;
}

/** What the user's rights reveal of the secrets that an App's objects may quote. Each key is from `secretKey`. */
export interface KnownSecrets {
  redaction: Redaction;
  /** Changes whenever `redaction` may mask something new. */
  version: string;
  /** The Secrets that exist and could be read. */
  found: ReadonlyMap<string, KubeObject>;
  refused: ReadonlySet<string>;
  /** Those of `refused` that the App renders from, and whose values can so be in any object. */
  refusedInputs: string[];
  /** The newest first. */
  renders: readonly PastRender[];
}

export function secretKey({ namespace, name }: SecretName): string {
  return `${namespace}/${name}`;
}

/** Reads, with the user's own rights, each Secret that an App reads or deploys, or that one of the `listed` objects uses. */
export async function readKnownSecrets(
  reader: ClusterReader,
  app: App | undefined,
  nodes: readonly ObjectName[],
  listed: readonly KubeObject[],
): Promise<KnownSecrets> {
  const { namespace = '' } = app?.metadata ?? {};
  const references = renderReferencesOf(app?.spec ?? {});
  const inputs = references.flatMap(({ kind, name }) => (kind === 'Secret' ? { namespace, name } : []));
  const used = [...nodes.flatMap(nameIfSecret), ...secretsUsedBy(listed)];
  const { found, refused } = await readSecrets(reader, [...inputs, ...used]);
  const redaction = new Redaction();
  const find = (_kind: string, name: string): ReferencedData | undefined => {
    const secret = found.get(secretKey({ namespace, name }));
    if (secret !== undefined && !referencedData.has(secret)) referencedData.set(secret, dataOf(secret));
    return secret && referencedData.get(secret);
  };
  if (app !== undefined) await redaction.addReferences(app.spec, { find });
  // Stored renders are Secrets too.
  const isDenied = [...refused].some((key) => key.startsWith(`${namespace}/`));
  const refusedInputs = inputs.map(secretKey).filter((key) => refused.has(key));
  const renders = await readPastRenders(reader, isDenied ? undefined : app).catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
    refusedInputs.push(`${namespace}/towline-render-…`);
    return [];
  });
  const versions = [...found.values()].map(({ metadata }) => `${metadata.uid}/${metadata.resourceVersion}`);
  const usedKeys = [...new Set(used.map(secretKey))].sort(compareText);
  const version = digestOf([app?.metadata.uid, versions.sort(compareText), usedKeys, renders.map(({ key }) => key)]);
  const values =
    indexed.get(version) ??
    (await indexTogether(
      usedKeys.flatMap((key) => found.get(key) ?? []),
      renders,
    ));
  indexed.set(version, values);
  redaction.include(values);
  return { redaction, version, found, refused: new Set([...refused, ...refusedInputs]), refusedInputs, renders };
}

/** A text is searched once for each index, which a long log would feel. */
async function indexTogether(secrets: readonly KubeObject[], renders: readonly PastRender[]): Promise<Redaction> {
  const values = new Set([...secrets.flatMap(secretValuesOf), ...renders.flatMap((render) => render.values)]);
  const redaction = new Redaction();
  await redaction.addSecret({ apiVersion: 'v1', kind: 'Secret', metadata: { name: '' }, stringData: [...values] });
  await redaction.addTexts([...new Set(renders.flatMap(({ secretTexts }) => secretTexts))]);
  return redaction;
}

/** Masks those Secrets. Undefined if the user may not read one of them. */
export async function readRedactor(...source: Parameters<typeof readKnownSecrets>): Promise<Redact | undefined> {
  const { redaction, refused } = await readKnownSecrets(...source);
  return refused.size === 0 ? redaction.all : undefined;
}

function nameIfSecret({ namespace = '', name, ...kind }: ObjectName): SecretName[] {
  return kindKeyOf(kind) === 'Secret' ? [{ namespace, name }] : [];
}

async function readSecrets(
  reader: ClusterReader,
  wanted: readonly SecretName[],
): Promise<Pick<KnownSecrets, 'found' | 'refused'>> {
  const [found, refused] = [new Map<string, KubeObject>(), new Set<string>()];
  for (const namespace of new Set(wanted.map((secret) => secret.namespace))) {
    const names = new Set(wanted.flatMap((secret) => (secret.namespace === namespace ? secret.name : [])));
    const options = { namespace, labelSelector: `!${LABEL.storedFor}` };
    const all = names.size > MAX_NAMED_LISTS ? await reader.list(SECRETS, options, true) : undefined;
    const secrets =
      all?.filter(({ metadata }) => names.has(metadata.name)) ??
      (await mapLimited([...names], PARALLEL_LISTS, async (name) => {
        const listed = await reader.list(SECRETS, named({ namespace, name }), true);
        if (listed !== undefined) return listed[0];
        return reader.client.get(SECRETS, { namespace, name }).catch((error: unknown) => {
          if (!(error instanceof ApiError)) throw error;
          refused.add(secretKey({ namespace, name }));
        });
      }));
    for (const secret of secrets) if (secret) found.set(secretKey({ namespace, name: secret.metadata.name }), secret);
  }
  return { found, refused };
}

/** An Event or a running pod can outlast the value that it quotes, which then is only in a stored render. */
async function readPastRenders({ client }: ClusterReader, app: App | undefined): Promise<PastRender[]> {
  if (app === undefined) return [];
  const stored = (readableRecordOf(app)?.deploys ?? []).filter(({ render }) => render !== undefined);
  const renders = await mapLimited(stored, PARALLEL_LISTS, async (deploy) => {
    const key = `${app.metadata.uid}/${deploy.number}/${deploy.render?.digest}`;
    const ofDeploy = {
      number: deploy.number,
      time: Date.parse(deploy.time),
      hasSucceeded: deploy.phase === 'Deployed',
    };
    const known = pastRenders.get(key);
    if (known !== undefined) return { ...known, ...ofDeploy };
    const render = await readSealedRender(client, app, deploy).catch((error: unknown) => {
      if (!(error instanceof Failure)) throw error;
    });
    if (render === undefined) return [];
    const { objects, layout, masked = [], secretTexts } = render;
    const values = objects.flatMap(({ manifest }, index) => (masked.includes(index) ? [] : secretValuesOf(manifest)));
    const secrets = objects.flatMap((object, index) => {
      const { metadata, data, stringData } = object.manifest;
      if (kindKeyOf(object.manifest) !== 'Secret') return [];
      const namespace = storedNamespaceOf(object, layout) ?? '';
      const content = { digest: digestOf({ data, stringData }), isSealed: masked.includes(index) };
      return [[secretKey({ namespace, name: metadata.name }), content] as const];
    });
    const past = { key, values, secretTexts, secrets: new Map(secrets), ...ofDeploy };
    pastRenders.set(key, past);
    return past;
  });
  return renders.flat();
}
