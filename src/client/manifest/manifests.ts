import type { Manifests } from '../../api/object-view.ts';
import { ANNOTATION, LABEL, provenOwnerOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import type { TreeNode } from '../../api/view.ts';
import { objectLabel } from '../../api/wording.ts';
import { maskedObject } from '../../apply/diff/mask.ts';
import { holding, isOwnEntry } from '../../apply/fields/field-set.ts';
import { isHandEdit } from '../../apply/fields/hand-edits.ts';
import { withValueAt, type Path } from '../../apply/fields/path.ts';
import { stampPathsOf } from '../../apply/hooks/change.ts';
import { normalise } from '../../apply/plan/normalise.ts';
import { MASK } from '../../apply/redact.ts';
import { ignoreCodes } from '../../kube/errors.ts';
import { refusalAmong, type Inspection } from '../inspection.ts';
import type { ClusterReader } from '../reader.ts';
import { nameKey } from '../view/tree.ts';
import { manifestRows } from './rows.ts';

const MAX_ROWS = 10_000;
/** What the agent adds to each object, besides the annotations that `normalise` drops. */
const OWN_MARKS: readonly Path[] = [
  ['metadata', 'labels', LABEL.app],
  ['metadata', 'labels', LABEL.appNamespace],
  ['metadata', 'annotations', ANNOTATION.run],
];

/** The live object behind one of the App's nodes, beside its manifest in the render of the current deploy. */
export async function readManifests(
  reader: ClusterReader,
  found: Inspection,
  node: TreeNode,
  allowUnmasked: boolean,
): Promise<Manifests> {
  const { wanted: render } = found;
  const wanted = typeof render === 'string' ? undefined : render.objects.get(nameKey(node));
  const refusal = allowUnmasked ? undefined : refusalAmong(found, found.secrets.refused);
  const live = await readLive(reader, found, node, wanted?.manifest.apiVersion);
  const isWithheld = refusal !== undefined && live !== undefined;
  const [masks, hiddenTexts] = [new Map<string, string>(), new Map<string, string>()];
  const maskFor = (hidden: string): string => {
    // The masks of a sealed manifest tell nothing of its values.
    if (wanted?.isSealed) return MASK;
    const mask = masks.get(hidden) ?? `[redacted#${masks.size}]`;
    masks.set(hidden, mask);
    hiddenTexts.set(mask, hidden);
    return mask;
  };
  const { all: redact, ofInputs: redactName } = found.secrets.redaction;
  const shown = (object: KubeObject): KubeObject => maskedObject(withoutNoise(object), { redact, redactName, maskFor });
  const writers = (live?.metadata.managedFields ?? []).filter((entry) => isOwnEntry(entry) || isHandEdit(entry));
  const isIntended = (path: Path): boolean => writers.some(({ fieldsV1 }) => holding(fieldsV1, live, path) === 'held');
  const rows = manifestRows(wanted && shown(wanted.manifest), live && !isWithheld ? shown(live) : undefined, {
    isIntended,
    hiddenBy: (mask) => hiddenTexts.get(mask),
  });
  if (rows.length > MAX_ROWS) reader.addGap(`Only the first ${MAX_ROWS} lines are shown.`);
  if (wanted?.isSealed)
    reader.addGap('Its secret values are not compared, since only the agent can read the wanted ones.');
  const noLive = isWithheld ? `It is not shown, since it may quote ${refusal}.` : whyNoLive(found, node);
  return {
    rows: rows.slice(0, MAX_ROWS),
    deploy: typeof render === 'string' ? undefined : render.deploy,
    noWanted: wanted ? undefined : whyNoWanted(live, typeof render === 'string' ? render : undefined),
    noLive: live && !isWithheld ? undefined : noLive,
    isWithheld,
  };
}

/**
 * Reads only an object that was found to be the App's. What was listed may be in another version than its manifest,
 * and may lack its data and its `managedFields`.
 */
async function readLive(
  { client, apis }: ClusterReader,
  { live }: Inspection,
  node: TreeNode,
  apiVersion = node.apiVersion,
): Promise<KubeObject | undefined> {
  const owned = live.get(nameKey(node));
  const resource = apis.find(apiVersion, node.kind) ?? apis.find(node.apiVersion, node.kind);
  const whole = owned && resource && (await ignoreCodes([403], client.get(resource, owned.metadata)));
  return whole?.metadata.uid === owned?.metadata.uid ? whole : undefined;
}

function withoutNoise(object: KubeObject): KubeObject {
  const { creationTimestamp, deletionTimestamp, namespace } = object.metadata;
  const plain = [...OWN_MARKS, ...stampPathsOf(object)].reduce(
    (rest, path) => withValueAt(rest, path, undefined),
    normalise(object, namespace),
  );
  const { labels, annotations } = plain.metadata;
  const filled = <T extends object>(map: T | undefined): T | undefined =>
    Object.keys(map ?? {}).length > 0 ? map : undefined;
  const metadata = {
    ...plain.metadata,
    labels: filled(labels),
    annotations: filled(annotations),
    creationTimestamp,
    deletionTimestamp,
  };
  return { ...plain, metadata, status: object.status };
}

function whyNoWanted(live: KubeObject | undefined, unread: string | undefined): string {
  const [owner] = live && provenOwnerOf(live) === undefined ? (live.metadata.ownerReferences ?? []) : [];
  if (owner !== undefined) return `${objectLabel(owner)} made it, so it has no wanted manifest.`;
  return unread === undefined ? 'The current deploy no longer has it.' : `The wanted manifest is unknown: ${unread}.`;
}

function whyNoLive({ app }: Inspection, { health, role }: TreeNode): string {
  if (app?.spec.cluster !== undefined) return 'It is in another cluster.';
  if (health === 'Missing') return 'It does not exist.';
  return role === 'hook' ? 'It has been removed since it ran.' : 'It is gone, or you may not read it.';
}
