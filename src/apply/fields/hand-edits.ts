import { ANNOTATION, FIELD_MANAGER, INSTALL_FIELD_MANAGER } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject, type ManagedFieldsEntry } from '../../api/object.ts';
import { KEEP_MARK_NAMES } from '../protection.ts';
import { assignedPathsOf } from './assigned.ts';
import { absentFrom, holding, isOwnEntry, leavesOf, partition, unionOf } from './field-set.ts';
import { isWithin, overlaps, type Path } from './path.ts';

export interface FieldChange {
  path: Path;
  /** Empty when the field was removed, which leaves no trace of who did it. */
  managers: string[];
}

/** Fields that may be set by hand, and are not reverted. */
const TOLERATED: readonly Path[] = [
  ['status'],
  ['metadata', 'finalizers'],
  ['metadata', 'ownerReferences'],
  // A restore with kubectl sets this.
  ['metadata', 'annotations', ANNOTATION.shared],
  ['spec', 'template', 'metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'],
  ...KEEP_MARK_NAMES.flatMap((mark) => [
    ['metadata', 'annotations', mark],
    ['metadata', 'labels', mark],
  ]),
];

/** People steer an App through these fields, so its parent leaves them alone unless its manifest sets them. */
const STEERING: readonly Path[] = [
  ...['paused', 'canceled', 'noopDelete'].map((field) => ['spec', field]),
  ...(['sync', 'approve', 'rollback', 'resume', 'run'] as const).map((name) => [
    'metadata',
    'annotations',
    ANNOTATION[name],
  ]),
];

export function isHandEdit({ manager = '', subresource }: ManagedFieldsEntry): boolean {
  return !subresource && (/^kubectl($|-)/.test(manager) || manager === 'before-first-apply');
}

/** Other deploy tools. While one of them co-owns a field, removing the field from git does not remove it. */
const DEPLOYERS = [
  'helm',
  'helm-controller',
  'kustomize-controller',
  'argocd-controller',
  'argocd-application-controller',
  'kapp',
  INSTALL_FIELD_MANAGER,
];

export function isByDeployer({ manager = '', subresource }: ManagedFieldsEntry): boolean {
  return !subresource && DEPLOYERS.includes(manager);
}

function isExemptIn(live: KubeObject, unmanaged: readonly Path[]): (path: Path) => boolean {
  const steering = kindKeyOf(live) === 'App.towline.dev' ? STEERING : [];
  const exempt = [...TOLERATED, ...steering, ...assignedPathsOf(live), ...unmanaged];
  return (path) => exempt.some((other) => overlaps(path, other));
}

/** Fields that were added with kubectl, have no other manager, and are not in `manifest`. */
export function handAddedFields(live: KubeObject, unmanaged: readonly Path[], manifest?: KubeObject): FieldChange[] {
  const entries = live.metadata.managedFields ?? [];
  const others = entries.filter((entry) => !isHandEdit(entry));
  return entries.filter(isHandEdit).flatMap(({ manager = '', fieldsV1 = {} }) => {
    const stays = isExemptIn(live, unmanaged);
    return leavesOf(absentFrom(fieldsV1, manifest), live)
      .filter((path) => !stays(path) && !others.some((other) => holding(other.fieldsV1, live, path) === 'held'))
      .map((path) => ({ path, managers: [manager] }));
  });
}

/**
 * `managedFields` with kubectl's fields transferred to Towline, so that the next apply removes those that the manifest
 * lacks. `adopting` also transfers the fields of other deploy tools. Undefined if there is nothing to transfer.
 */
export function withHandEditsTakenOver(
  live: KubeObject,
  unmanaged: readonly Path[],
  adopting = false,
): ManagedFieldsEntry[] | undefined {
  const isTaken = (entry: ManagedFieldsEntry): boolean =>
    isHandEdit(entry) || entry.manager === FIELD_MANAGER || (adopting && isByDeployer(entry));
  return takeOver(live, isTaken, isExemptIn(live, unmanaged));
}

/** The same for everything within these paths, whoever holds it. */
export function withPathsTakenOver(live: KubeObject, paths: readonly Path[]): ManagedFieldsEntry[] | undefined {
  if (paths.length === 0) return undefined;
  return takeOver(
    live,
    ({ subresource }) => !subresource,
    (path) => !paths.some((taken) => isWithin(path, taken)),
  );
}

function takeOver(
  live: KubeObject,
  isTaken: (entry: ManagedFieldsEntry) => boolean,
  stays: (path: Path) => boolean,
): ManagedFieldsEntry[] | undefined {
  const entries = live.metadata.managedFields ?? [];
  const own = entries.find(isOwnEntry);
  const apiVersion = (own ?? entries.find(isTaken))?.apiVersion;
  let taken: ManagedFieldsEntry['fieldsV1'];
  const rest = entries.flatMap((entry) => {
    if (entry === own) return [];
    // Field sets of different API versions cannot be merged.
    if (!isTaken(entry) || entry.apiVersion !== apiVersion) return [entry];
    const { staying, leaving } = partition(entry.fieldsV1 ?? {}, live, stays);
    if (leaving) taken = unionOf(taken ?? {}, leaving);
    return staying ? [{ ...entry, fieldsV1: staying }] : [];
  });
  if (taken === undefined) return undefined;
  const fieldsV1 = unionOf(own?.fieldsV1 ?? {}, taken);
  return [
    { ...own, manager: FIELD_MANAGER, operation: 'Apply', apiVersion, fieldsType: 'FieldsV1', fieldsV1 },
    ...rest,
  ];
}
