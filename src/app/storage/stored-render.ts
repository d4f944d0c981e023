import { randomBytes } from 'node:crypto';
import type { App } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import { numberAt } from '../../api/json.ts';
import type { Key } from '../../api/key.ts';
import type { RenderedObject } from '../../api/object.ts';
import { recordOf, type Deploy } from '../../api/record.ts';
import { renderReferencesOf } from '../../api/spec/secret-uses.ts';
import type { Commit } from '../../api/status.ts';
import { namespaceFor, type DeploySettings, type Placement } from '../../apply/plan/placement.ts';
import { attempt } from '../../host/attempt.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import type { RenderedRelease } from '../observe/render-release.ts';
import { unseal, withPlainMasks, type SealedRender } from './seal.ts';
import { pack, SecretStorage, type Packed } from './secret-storage.ts';

/** A sealed render has a version of its own, so that Towline 0.1 never deploys its placeholders. */
const VERSIONS = { plain: 1, sealed: 2 };

export interface StoredRender extends Partial<
  Pick<
    RenderedRelease,
    | 'lookedUp'
    | 'ownLookups'
    | 'varying'
    | 'templateDigest'
    | 'upgradeDigest'
    | 'recovered'
    | 'departures'
    | 'pullRequests'
  >
> {
  /** As rendered, hooks included. Mask the values of Secrets before they are shown. */
  objects: readonly RenderedObject[];
  /** What else must be masked: values from Secrets and encrypted files that show in the objects. */
  secretTexts: string[];
  layout: DeploySettings;
  skippedFiles: readonly string[];
  commit?: Commit;
  /** The render read a Secret or an encrypted file. Towline 0.1 did not store this. */
  readsSecrets?: boolean;
  /** The indexes of the objects that have placeholders for sealed values. Such a render must not be applied. */
  masked?: number[];
  version?: number;
}

/** Where a stored object goes if it is namespaced. Undefined if `mapNs` has no entry for it, as for a cluster-scoped one. */
export function storedNamespaceOf(object: RenderedObject, layout: DeploySettings): string | undefined {
  return attempt(() => namespaceFor(object, { defaultNamespace: layout.defaultNamespace, options: layout }));
}

export function settingsOf({
  defaultNamespace,
  options: { intoNs, mapNs, ignoreFields, prune },
}: Placement): DeploySettings {
  return { defaultNamespace, intoNs, mapNs, ignoreFields, prune };
}

export function readsSecrets(
  { readsSecrets: known, secretTexts }: Pick<StoredRender, 'readsSecrets' | 'secretTexts'>,
  { spec }: App,
): boolean {
  return known ?? (secretTexts.length > 0 || renderReferencesOf(spec).some(({ kind }) => kind === 'Secret'));
}

/** The salt keeps anyone from testing guesses at a secret against the published digest. */
export function packRender(render: SealedRender, salt = randomBytes(16).toString('hex')): Promise<Packed> {
  return pack({ ...render, version: render.sealed === undefined ? VERSIONS.plain : VERSIONS.sealed, salt });
}

/** The render of an entry of the App's history, read with a user's rights. Throws a Failure that says why it cannot be had. */
export async function readRender(client: KubeClient, app: App, entry: { number?: number }): Promise<StoredRender> {
  return withPlainMasks(await readSealedRender(client, app, entry));
}

/** The same, with placeholders that differ where the sealed values do. */
export async function readSealedRender(
  client: KubeClient,
  app: App,
  { number }: { number?: number },
): Promise<StoredRender> {
  if (number === undefined) throw renderUnavailable('that attempt applied nothing, so it has no stored render');
  const deploy = recordOf(app)?.deploys?.find((other) => other.number === number);
  return loadRender(new SecretStorage(client, app.metadata, 'render'), deploy ?? { number }, undefined, notYours(app));
}

/** The same for the release `id`, which waits for approval. */
export async function readPendingRender(client: KubeClient, app: App, id: string): Promise<StoredRender> {
  const { pendingRender } = recordOf(app) ?? {};
  const render = pendingRender?.id === id ? pendingRender.render : undefined;
  return loadRender(new SecretStorage(client, app.metadata, 'render'), { render }, undefined, notYours(app));
}

function notYours({ metadata }: App): string {
  return `renders are Secrets in the namespace ${metadata.namespace}, which you may not read`;
}

/** Without the key that sealed it, the render has placeholders. A release that waits has no number. */
export async function loadRender(
  storage: SecretStorage,
  { number, render }: Partial<Pick<Deploy, 'number' | 'render'>>,
  key: Key | undefined,
  ifForbidden = `the agent may not read the Secret of deploy ${number}`,
): Promise<StoredRender> {
  const whose = number === undefined ? 'the change that waits' : `deploy ${number}`;
  if (render === undefined) throw renderUnavailable(`no render is stored for ${whose}`);
  const stored = await storage.get(render).catch((error: unknown) => {
    throw hasCode(error, 403) ? renderUnavailable(ifForbidden) : error;
  });
  if (stored === undefined) {
    throw renderUnavailable(`the Secret ${storage.nameOf(render.digest)} of ${whose} is gone or was changed`);
  }
  if (Object.values(VERSIONS).includes(numberAt(stored, 'version') ?? 0)) return unseal(stored as SealedRender, key);
  throw renderUnavailable(`a newer Towline stored the render of ${whose}`);
}

export function renderUnavailable(cause: string): Failure {
  return new Failure({ stage: 'history', reason: 'RenderUnavailable', cause });
}
