// What the logs and the manifests of an App have in common: which objects are its own, and what must be masked.
import type { App } from '../api/app.ts';
import type { Instance } from '../api/definition.ts';
import { digestOf } from '../api/json.ts';
import { groupOf, type KubeObject } from '../api/object.ts';
import type { ObjectName, TreeNode } from '../api/view.ts';
import { someOf } from '../api/wording.ts';
import { CONFIG_MAPS } from '../kube/resources.ts';
import { readTreeOwner } from './detail.ts';
import { readTree } from './objects.ts';
import type { ClusterReader } from './reader.ts';
import { hasSealedConfigMap, readSealedValues } from './sealed-values.ts';
import { readKnownSecrets, type KnownSecrets } from './secrets.ts';
import { endedStepsOf } from './steps.ts';
import { objectNameOf } from './view/summary.ts';
import { flatten, nameKey } from './view/tree.ts';
import { readWanted, type Wanted } from './wanted.ts';

export interface Inspection {
  /** Undefined for an instance whose App the user may not read. */
  app: App | undefined;
  /** The App's objects, all that they own, and the hooks that are gone. */
  nodes: TreeNode[];
  /** The live objects behind `nodes`, by `nameKey`. Of Secrets and ConfigMaps it has only the metadata. */
  live: ReadonlyMap<string, KubeObject>;
  secrets: KnownSecrets;
  /** The objects of the current deploy. A string says why they cannot be had. */
  wanted: Wanted | string;
  /** A ConfigMap has secret values that its stored manifest hides, and ConfigMaps could not be listed. */
  lacksSealedValues: boolean;
}

export async function inspect(reader: ClusterReader, target: App | Instance): Promise<Inspection> {
  const owner = await readTreeOwner(reader, target);
  const { app } = owner;
  const { tree, listed } = await readTree(reader, owner);
  const present = flatten(tree);
  const keys = new Set(present.map(nameKey));
  const nodes = [
    ...present,
    ...endedStepsOf(app).filter((step) => !keys.has(nameKey(step)) && keys.add(nameKey(step))),
  ];
  const live = new Map(listed.map((object) => [nameKey(objectNameOf(object)), object]));
  const secrets = await readKnownSecrets(reader, app, app?.spec.cluster ? [] : present, listed);
  const wanted = app ? await readWanted(reader, app, tree.map(nameKey)) : 'you may not read the App';
  const sealed = typeof wanted === 'string' ? [] : await readSealedValues(reader, wanted, tree, live);
  if (sealed.length > 0) await secrets.redaction.addTexts(sealed);
  const version = [secrets.version, digestOf(sealed)].join();
  const lacksSealedValues = typeof wanted !== 'string' && hasSealedConfigMap(wanted) && reader.hasGap(CONFIG_MAPS);
  return { app, nodes, live, wanted, lacksSealedValues, secrets: { ...secrets, version } };
}

/** The nodes that `KIND/NAME` or `KIND/NAMESPACE/NAME` names. The kind is in any case, and without its group prefers the core one. */
export function nodesNamed(nodes: readonly TreeNode[], reference: string): TreeNode[] {
  const [type = '', ...rest] = reference.split('/');
  const [kind, group] = type.toLowerCase().split(/\.(.*)/s);
  const isNamed = (node: ObjectName): boolean =>
    node.kind.toLowerCase() === kind &&
    (group === undefined || group === groupOf(node.apiVersion)) &&
    [node.name, `${node.namespace ?? ''}/${node.name}`].includes(rest.join('/'));
  const named = nodes.filter(isNamed);
  const ofCore = named.filter(({ apiVersion }) => groupOf(apiVersion) === '');
  return ofCore.length > 0 ? ofCore : named;
}

/** Why text cannot be masked that may quote what the App renders from, or one of the Secrets with these keys. */
export function refusalAmong(found: Inspection, keys: Iterable<string>): string | undefined {
  const { app, secrets, wanted, lacksSealedValues } = found;
  if (app === undefined) return 'the Secrets of an App that you may not read';
  const refused = [...new Set([...secrets.refusedInputs, ...keys])].filter((key) => secrets.refused.has(key));
  if (refused.length > 0) {
    return `the ${refused.length === 1 ? 'Secret' : 'Secrets'} ${someOf(refused, 3)}, which you may not read`;
  }
  if (lacksSealedValues) return 'a secret value in a ConfigMap that could not be listed';
  const decrypts = app.spec.template?.some(({ sops }) => sops !== undefined);
  return decrypts && typeof wanted === 'string' ? 'a SOPS file, whose values only a stored render tells' : undefined;
}
