import { LRUCache } from 'lru-cache';
import type { App } from '../api/app.ts';
import { LABEL } from '../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../api/object.ts';
import { dataOf, type ReferencedData } from '../api/references.ts';
import { renderReferencesOf } from '../api/spec/secret-uses.ts';
import type { ObjectName } from '../api/view.ts';
import { pastDeploysOf } from '../app/history.ts';
import { Redaction } from '../app/redaction.ts';
import { readRender } from '../app/storage/stored-render.ts';
import type { Redact } from '../apply/redact.ts';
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
const pastRenders = new LRUCache<string, Redaction>({ max: 100 });

/**
 * Masks, with the user's own rights, each Secret that an App reads or deploys, or that one of the `listed` objects uses.
 * Undefined if the user may not read one of them.
 */
export async function readRedactor(
  reader: ClusterReader,
  app: App | undefined,
  nodes: readonly ObjectName[],
  listed: readonly KubeObject[],
): Promise<Redact | undefined> {
  const { namespace = '' } = app?.metadata ?? {};
  const inputs = renderReferencesOf(app?.spec ?? {});
  const [read, used] = await Promise.all([
    readSecrets(
      reader,
      inputs.flatMap(({ kind, name }) => (kind === 'Secret' ? { namespace, name } : [])),
    ),
    readSecrets(reader, [...nodes.flatMap(nameIfSecret), ...secretsUsedBy(listed)]),
  ]);
  if (read === undefined || used === undefined) return undefined;
  const redaction = new Redaction();
  for (const secret of used) await redaction.addSecret(secret);
  if (app === undefined) return redaction.all;
  const find = (_kind: string, name: string): ReferencedData | undefined => {
    const secret = read.find(({ metadata }) => metadata.name === name);
    if (secret !== undefined && !referencedData.has(secret)) referencedData.set(secret, dataOf(secret));
    return secret && referencedData.get(secret);
  };
  await redaction.addReferences(app.spec, { find });
  for (const past of await readPastRenders(reader, app)) redaction.include(past);
  return redaction.all;
}

function nameIfSecret({ namespace = '', name, ...kind }: ObjectName): SecretName[] {
  return kindKeyOf(kind) === 'Secret' ? [{ namespace, name }] : [];
}

/** Those of the Secrets that exist. Undefined if the server refuses one. */
async function readSecrets(reader: ClusterReader, wanted: readonly SecretName[]): Promise<KubeObject[] | undefined> {
  const found: KubeObject[] = [];
  try {
    for (const namespace of new Set(wanted.map((secret) => secret.namespace))) {
      const names = new Set(wanted.flatMap((secret) => (secret.namespace === namespace ? secret.name : [])));
      const options = { namespace, labelSelector: `!${LABEL.storedFor}` };
      const all = names.size > MAX_NAMED_LISTS ? await reader.list(SECRETS, options, true) : undefined;
      const secrets =
        all?.filter(({ metadata }) => names.has(metadata.name)) ??
        (await mapLimited([...names], PARALLEL_LISTS, async (name) => {
          const listed = await reader.list(SECRETS, named({ namespace, name }), true);
          return listed ? listed[0] : reader.client.get(SECRETS, { namespace, name });
        }));
      found.push(...secrets.filter((secret) => secret !== undefined));
    }
  } catch (error) {
    if (error instanceof ApiError) return undefined;
    throw error;
  }
  return found;
}

/** An Event or a running pod can outlast the value that it quotes, which then is only in a stored render. */
async function readPastRenders({ client }: ClusterReader, app: App): Promise<Redaction[]> {
  const stored = pastDeploysOf(app).filter((deploy) => deploy.stored);
  return mapLimited(stored, PARALLEL_LISTS, async (deploy) => {
    const key = `${app.metadata.uid}/${deploy.number}`;
    const known = pastRenders.get(key);
    if (known !== undefined) return known;
    const redaction = new Redaction();
    const render = await readRender(client, app, deploy).catch(() => undefined);
    if (render === undefined) return redaction;
    await redaction.addRendered(render.objects);
    pastRenders.set(key, redaction);
    return redaction;
  });
}
