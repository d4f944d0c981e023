import { randomBytes } from 'node:crypto';
import type { App } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import { numberAt } from '../../api/json.ts';
import type { RenderedObject } from '../../api/object.ts';
import { recordOf, type DeployEntry } from '../../api/record.ts';
import type { ApplyOptions } from '../../api/spec/deploy.ts';
import type { Commit } from '../../api/status.ts';
import type { Placement } from '../../apply/plan/desired.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { pack, SecretStorage, type Packed } from './secret-storage.ts';

const VERSION = 1;

/** The part of an App's spec that decides, beside the objects, what a deploy does to the cluster. */
export interface Layout extends Pick<ApplyOptions, 'intoNs' | 'mapNs' | 'ignoreFields' | 'prune'> {
  defaultNamespace: string;
}

export interface StoredRender {
  /** As rendered, hooks included. Secrets are true, so mask them before they are shown. */
  objects: readonly RenderedObject[];
  /** What else must be masked: values from Secrets and encrypted files that show in the objects. */
  secretTexts: string[];
  layout: Layout;
  skippedFiles: readonly string[];
  commit?: Commit;
}

export function layoutOf({ defaultNamespace, options: { intoNs, mapNs, ignoreFields, prune } }: Placement): Layout {
  return { defaultNamespace, intoNs, mapNs, ignoreFields, prune };
}

export function packRender(render: StoredRender): Promise<Packed> {
  // The digest is published, and must not let anyone try out guesses at a secret.
  return pack({ version: VERSION, salt: randomBytes(16).toString('hex'), ...render });
}

/** The render of an entry of the App's history. Throws a Failure that says why it cannot be had. */
export async function readRender(client: KubeClient, app: App, { number }: { number?: number }): Promise<StoredRender> {
  if (number === undefined) throw renderUnavailable('that attempt applied nothing, so it has no stored render');
  try {
    return await loadRender(new SecretStorage(client, app.metadata, 'render'), recordOf(app)?.deploys ?? [], number);
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    throw renderUnavailable(`renders are Secrets in the namespace ${app.metadata.namespace}, which you may not read`);
  }
}

export async function loadRender(
  shelf: SecretStorage,
  deploys: readonly DeployEntry[],
  number: number,
): Promise<StoredRender> {
  const receipt = deploys.find((entry) => entry.number === number)?.render;
  if (receipt === undefined) throw renderUnavailable(`no render is stored for deploy ${number}`);
  const stored = await shelf.get(receipt);
  if (stored === undefined) {
    throw renderUnavailable(`the Secret ${shelf.nameOf(receipt.digest)} of deploy ${number} is gone or was changed`);
  }
  if (numberAt(stored, 'version') === VERSION) return stored as StoredRender;
  throw renderUnavailable(`a newer Towline stored the render of deploy ${number}`);
}

function renderUnavailable(cause: string): Failure {
  return new Failure({ stage: 'history', reason: 'RenderUnavailable', cause });
}
