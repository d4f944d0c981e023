import type { Generated } from '../../api/generated.ts';
import type { HelmReleaseStatus } from '../../api/helm-release.ts';
import { kindKeyOf } from '../../api/object.ts';
import type { AppStatus, Component, GeneratedStatus, Notice, Pending, PlanStatus } from '../../api/status.ts';
import type { Redact } from '../../apply/redact.ts';

const MAX_COMPONENTS = 50;
const MAX_NOTICES = 20;
const SEVERITY: readonly Component['health'][] = ['Failed', 'Missing', 'Progressing', 'Healthy'];

export interface SeenLists {
  components?: readonly Component[];
  drifted?: readonly Notice[];
  deferred?: readonly Notice[];
  /** The objects that this run released from the App. */
  kept?: readonly Notice[];
  skippedFiles?: readonly string[];
  helmReleases?: readonly HelmReleaseStatus[];
  plan?: PlanStatus;
  plans?: readonly string[];
  generated?: readonly Generated[];
  /** Unlike the other lists, this is removed from the status if it is left out. */
  pending?: Pending;
}

export function worstFirst(components: readonly Component[]): Component[] {
  return components.toSorted((a, b) => SEVERITY.indexOf(a.health) - SEVERITY.indexOf(b.health));
}

/** The parts of a status that name objects, capped and masked. */
export function listsOf(previous: AppStatus, seen: SeenLists, clean: Redact, cleanName: Redact): AppStatus {
  // Only known fields are copied. The server would drop any other, and the status would never equal the stored one.
  const identify = ({ apiVersion, kind, namespace, name }: Omit<Notice, 'message'>): Omit<Notice, 'message'> => ({
    apiVersion,
    kind,
    namespace: namespace ? cleanName(namespace) : undefined,
    name: cleanName(name),
  });
  const cleaned = (notice: Notice): Notice => ({ ...identify(notice), message: clean(notice.message) });
  const cleanedComponent = (item: Component): Component => ({
    ...identify(item),
    health: item.health,
    message: item.message && clean(item.message),
  });
  const capped = <T>(items: readonly T[]): T[] | undefined =>
    items.length > 0 ? items.slice(0, MAX_NOTICES) : undefined;
  const { components, drifted, deferred, skippedFiles, plan, pending, generated, helmReleases } = seen;
  const found = ({ targetPath, kind, query, items }: Generated): GeneratedStatus => ({
    targetPath,
    kind,
    query: clean(query),
    count: items.length,
    items: items.slice(0, MAX_NOTICES).map(cleanName),
  });
  const kept = (seen.kept ?? []).slice(0, MAX_NOTICES).map(cleaned);
  const sameAs = (a: Notice) => (b: Omit<Notice, 'message'>) =>
    a.name === b.name && (a.namespace ?? '') === (b.namespace ?? '') && kindKeyOf(a) === kindKeyOf(b);
  // Components are compared by their unmasked names, since two masked names may look alike.
  const stillKept = (previous.kept ?? []).filter((old) => !kept.some(sameAs(old)) && !components?.some(sameAs(old)));
  return {
    ...(components && {
      components: worstFirst(components).slice(0, MAX_COMPONENTS).map(cleanedComponent),
      componentsReady: `${components.filter(({ health }) => health === 'Healthy').length}/${components.length}`,
    }),
    ...(drifted && { drifted: capped(drifted)?.map(cleaned) }),
    ...(deferred && { deferred: capped(deferred)?.map(cleaned) }),
    ...(skippedFiles && { skippedFiles: capped(skippedFiles)?.map(clean) }),
    ...(generated && { generated: generated.length > 0 ? generated.map(found) : undefined }),
    ...(helmReleases && {
      helmReleases: capped(helmReleases)?.map((one) => ({ ...one, message: clean(one.message) })),
    }),
    ...(seen.plans && {
      plans: seen.plans.length > 0 ? seen.plans.slice(0, MAX_COMPONENTS).map(cleanName) : undefined,
    }),
    ...(plan && {
      plan: {
        ...plan,
        message: plan.message && clean(plan.message),
        steps: plan.steps
          .slice(0, MAX_COMPONENTS)
          .map((step) => ({ ...identify(step), state: step.state, message: step.message && clean(step.message) })),
      },
    }),
    pending: pending && {
      ...pending,
      changes: pending.changes.slice(0, MAX_COMPONENTS).map((change) => ({
        ...identify(change),
        action: change.action,
        message: change.message && clean(change.message),
      })),
    },
    kept: capped([...kept, ...stillKept]),
  };
}
