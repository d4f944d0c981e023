import { randomBytes } from 'node:crypto';
import type { App } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import { numberAt } from '../../api/json.ts';
import type { RenderedObject } from '../../api/object.ts';
import { recordOf, type Deploy } from '../../api/record.ts';
import type { ApplyOptions } from '../../api/spec/deploy.ts';
import type { Commit } from '../../api/status.ts';
import type { Placement } from '../../apply/plan/placement.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import type { RenderedRelease } from '../observe/render-release.ts';
import { pack, SecretStorage, type Packed } from './secret-storage.ts';

const VERSION = 1;

/** The settings of the spec that a release is deployed with, and that a rollback restores. */
export interface DeploySettings extends Pick<ApplyOptions, 'intoNs' | 'mapNs' | 'ignoreFields' | 'prune'> {
  defaultNamespace: string;
}

export interface StoredRender extends Partial<
  Pick<RenderedRelease, 'lookedUp' | 'ownLookups' | 'varying' | 'templateDigest' | 'upgradeDigest'>
> {
  /** As rendered, hooks included. Mask the values of Secrets before they are shown. */
  objects: readonly RenderedObject[];
  /** What else must be masked: values from Secrets and encrypted files that show in the objects. */
  secretTexts: string[];
  layout: DeploySettings;
  skippedFiles: readonly string[];
  commit?: Commit;
}

export function settingsOf({
  defaultNamespace,
  options: { intoNs, mapNs, ignoreFields, prune },
}: Placement): DeploySettings {
  return { defaultNamespace, intoNs, mapNs, ignoreFields, prune };
}

export function packRender(render: StoredRender): Promise<Packed> {
  // The salt keeps anyone from testing guesses at a secret against the published digest.
  return pack({ version: VERSION, salt: randomBytes(16).toString('hex'), ...render });
}

/** The render of an entry of the App's history, read with a user's rights. Throws a Failure that says why it cannot be had. */
export async function readRender(client: KubeClient, app: App, { number }: { number?: number }): Promise<StoredRender> {
  if (number === undefined) throw renderUnavailable('that attempt applied nothing, so it has no stored render');
  const deploy = recordOf(app)?.deploys?.find((other) => other.number === number);
  const forbidden = `renders are Secrets in the namespace ${app.metadata.namespace}, which you may not read`;
  return loadRender(new SecretStorage(client, app.metadata, 'render'), deploy ?? { number }, forbidden);
}

export async function loadRender(
  storage: SecretStorage,
  { number, render }: Pick<Deploy, 'number' | 'render'>,
  ifForbidden = `the agent may not read the Secret of deploy ${number}`,
): Promise<StoredRender> {
  if (render === undefined) throw renderUnavailable(`no render is stored for deploy ${number}`);
  const stored = await storage.get(render).catch((error: unknown) => {
    throw hasCode(error, 403) ? renderUnavailable(ifForbidden) : error;
  });
  if (stored === undefined) {
    throw renderUnavailable(`the Secret ${storage.nameOf(render.digest)} of deploy ${number} is gone or was changed`);
  }
  if (numberAt(stored, 'version') === VERSION) return stored as StoredRender;
  throw renderUnavailable(`a newer Towline stored the render of deploy ${number}`);
}

function renderUnavailable(cause: string): Failure {
  return new Failure({ stage: 'history', reason: 'RenderUnavailable', cause });
}
