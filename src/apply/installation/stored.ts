// The ConfigMap of an installation's state lists the Apps that have the installation on their record. After an uninstall
// it stays, with no state, until each of them has seen that. Otherwise they would take it for lost, and make it again.
import { canonicalJson, isMap, textAt } from '../../api/json.ts';
import { AGENT_FIELD_MANAGER, LABEL, ownerKey, stateNameOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { CONFIG_MAPS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import type { InstallationState } from './state.ts';

const QUERY = { fieldManager: AGENT_FIELD_MANAGER };

/** `key` is the installation's `NAMESPACE/NAME`. */
export function readStored({ client }: ApplyContext, key: string): Promise<KubeObject | undefined> {
  const [namespace, name = ''] = key.split('/');
  return client.get(CONFIG_MAPS, { namespace, name: stateNameOf(name) });
}

/** Undefined once it is uninstalled. */
export function stateIn(stored: KubeObject): InstallationState | undefined {
  const { apps: _apps, uninstalled, ...state } = isMap(stored.data) ? stored.data : {};
  return uninstalled ? undefined : state;
}

function appsIn(stored: KubeObject | undefined): string[] {
  return textAt(stored, 'data', 'apps')?.split(' ').filter(Boolean) ?? [];
}

/** Writes the state, with the App on the list. It fails if the ConfigMap has changed since it was read. */
export async function writeStored(
  { client, owner }: ApplyContext,
  key: string,
  stored: KubeObject | undefined,
  state: InstallationState,
): Promise<KubeObject> {
  const data = { ...state, apps: [...new Set([...appsIn(stored), ownerKey(owner)])].join(' ') };
  if (stored !== undefined) {
    const isSame = canonicalJson(data) === canonicalJson(stored.data);
    return isSame ? stored : client.update(CONFIG_MAPS, { ...stored, data }, QUERY);
  }
  const [namespace, name = ''] = key.split('/');
  const metadata = { name: stateNameOf(name), namespace, labels: { [LABEL.installation]: name } };
  return client.create(CONFIG_MAPS, { apiVersion: 'v1', kind: 'ConfigMap', metadata, data }, QUERY);
}

/** Takes the App off the list, and leaves `state`. With neither a state nor an App left, the ConfigMap is deleted. */
export async function leaveStored(
  { client, owner }: ApplyContext,
  stored: KubeObject,
  state: InstallationState | undefined,
): Promise<KubeObject | undefined> {
  const others = appsIn(stored).filter((app) => app !== ownerKey(owner));
  const { uid, resourceVersion } = stored.metadata;
  if (state === undefined && others.length === 0)
    return client.delete(CONFIG_MAPS, stored.metadata, { uid, resourceVersion });
  const data = { ...(state ?? { uninstalled: 'true' }), apps: others.join(' ') };
  return client.update(CONFIG_MAPS, { ...stored, data }, QUERY);
}
