import { APP_KIND, GROUP, type App } from '../../api/app.ts';
import { PREDEFINED_KIND } from '../../api/definition.ts';
import { textAt } from '../../api/json.ts';
import { groupOf, idOf, kindKey, kindKeyOf, objectKey, type KubeObject } from '../../api/object.ts';
import { readableRecordOf } from '../../api/record.ts';
import { referencesIn } from '../../api/references.ts';
import type { ServedResource } from '../../kube/discovery.ts';
import type { ApplyPlan } from '../plan/plan.ts';
import { CRD_KIND, NAMESPACE_KIND } from '../protection.ts';
import { accountUsername, rightsOfUsers } from '../rights.ts';
import { parseScope } from '../scopes.ts';

/** Whether its objects are Apps, or instances of a definition, whose generated CRDs are in Towline's category. */
export function isChildKind(resource: Pick<ServedResource, 'apiVersion' | 'kind' | 'categories'> | undefined): boolean {
  if (resource === undefined) return false;
  const { apiVersion, kind, categories = [] } = resource;
  return groupOf(apiVersion) === GROUP ? ['App', PREDEFINED_KIND].includes(kind) : categories.includes('towline');
}

export function countChildren({ objects }: ApplyPlan): number {
  return [...objects.values()].filter(({ resource, external }) => !external && isChildKind(resource)).length;
}

/**
 * Those of the candidates that `users` are known to need: the Namespaces and CRDs that hold them or an App's objects,
 * and an App's account with its rights, and the Secrets and ConfigMaps that its spec names.
 */
export function neededBy(users: readonly KubeObject[], candidates: readonly KubeObject[]): KubeObject[] {
  const apps = users.filter((object): object is App => kindKeyOf(object) === APP_KIND);
  const deployed = apps.flatMap((app) => readableRecordOf(app)?.scopes ?? []).map(parseScope);
  const places = [...users.map(idOf), ...deployed];
  const namespaces = new Set(places.map(({ namespace }) => namespace));
  const kinds = new Set(places.map(kindKey));
  const named = new Set(
    apps.flatMap(({ metadata: { namespace }, spec }) =>
      referencesIn(spec).map((reference) => objectKey({ ...reference, group: '', namespace })),
    ),
  );
  const accounts = apps.map(({ metadata, spec }) =>
    accountUsername({ ...metadata, name: spec.serviceAccountName ?? '' }),
  );
  const rights = new Set(rightsOfUsers(new Set(accounts), [], candidates));
  return candidates.filter((object) => {
    if (kindKeyOf(object) === NAMESPACE_KIND) return namespaces.has(object.metadata.name);
    if (kindKeyOf(object) !== CRD_KIND) return rights.has(object) || named.has(objectKey(idOf(object)));
    const spec = (...path: string[]): string => textAt(object, 'spec', ...path) ?? '';
    return kinds.has(kindKey({ group: spec('group'), kind: spec('names', 'kind') }));
  });
}
