import { isInstanceOf, type Definition } from '../../api/definition.ts';
import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import { describeObject, kindKey } from '../../api/object.ts';
import { hasCode, ignoreCodes } from '../../kube/errors.ts';
import type { ApplyContext } from '../context.ts';
import { lacksRight } from '../failures.ts';
import type { ApplyPlan, PlannedObject } from '../plan/plan.ts';
import { accountSubject, rightsOf } from '../rights.ts';

/** The API server's messages for a missing object of these kinds. */
const NOT_FOUND: Readonly<Record<string, RegExp>> = {
  Namespace: /namespaces "([^"]+)" not found/,
  ServiceAccount: /serviceaccount "([^"]+)" not found/,
  'Role.rbac.authorization.k8s.io': /rbac\.authorization\.k8s\.io "([^"]+)" not found/,
  'ClusterRole.rbac.authorization.k8s.io': /rbac\.authorization\.k8s\.io "([^"]+)" not found/,
  'PriorityClass.scheduling.k8s.io': /no PriorityClass with name (\S+) was found/,
  'RuntimeClass.node.k8s.io': /RuntimeClass "([^"]+)" not found/,
};

/**
 * A dry run does not see the objects of other dry runs. This class recognises errors that only mean that another object
 * of the same change is not applied yet.
 */
export class Prerequisites {
  private readonly all: PlannedObject[];
  private readonly changing = new Map<PlannedObject, Promise<boolean>>();
  private rights: Promise<PlannedObject | undefined> | undefined;

  constructor(
    private readonly context: ApplyContext,
    plan: ApplyPlan,
  ) {
    this.all = [...plan.objects.values(), ...plan.notDeployed.values()].filter(({ external }) => !external);
  }

  /** Returns a note if the error is only about an object that the same change creates or updates. Else throws it. */
  async explainOrThrow(planned: PlannedObject, error: unknown): Promise<string> {
    if (!hasCode(error, 400, 403, 404, 422, 500)) throw error;
    const isMissing = ({ id }: PlannedObject): boolean =>
      [planned.id.namespace, ''].includes(id.namespace) && NOT_FOUND[kindKey(id)]?.exec(error.message)?.[1] === id.name;
    const isSchema = (other: PlannedObject): boolean => error.code !== 403 && defines(other, planned);
    const needed = await this.firstChanging(this.all.filter((other) => isMissing(other) || isSchema(other)));
    if (needed === undefined) throw error;
    return noteAbout(needed);
  }

  /** A note for an object whose kind is not served yet, if the same change defines that kind. */
  async noteForKind(planned: PlannedObject): Promise<string | undefined> {
    const needed = await this.firstChanging(this.all.filter((other) => defines(other, planned)));
    return needed && noteAbout(needed);
  }

  /** Whether the error is a missing right, and the same change gives the account new rights. */
  async mayGainRight(error: unknown): Promise<boolean> {
    const { app, owner } = this.context;
    if (owner.remote || !lacksRight(error)) return false;
    if (this.rights === undefined) {
      const account = accountSubject({ namespace: owner.namespace, name: app.spec.serviceAccountName ?? '' });
      const manifests = this.all.map(({ manifest }) => manifest);
      const rights = new Set(rightsOf(account, manifests));
      this.rights = this.firstChanging(this.all.filter(({ manifest }) => rights.has(manifest)));
    }
    return (await this.rights) !== undefined;
  }

  private async firstChanging(candidates: readonly PlannedObject[]): Promise<PlannedObject | undefined> {
    for (const candidate of candidates) {
      if (!this.changing.has(candidate)) this.changing.set(candidate, this.isChanging(candidate));
      if (await this.changing.get(candidate)) return candidate;
    }
    return undefined;
  }

  private async isChanging({ resource, manifest, digest }: PlannedObject): Promise<boolean> {
    const live = resource && (await ignoreCodes([403], this.context.client.get(resource, manifest.metadata)));
    return live === undefined || annotationOf(live, ANNOTATION.digest) !== digest;
  }
}

function defines({ key, id, manifest }: PlannedObject, planned: PlannedObject): boolean {
  const isDefinition = kindKey(id) === 'AppDefinition.towline.dev' && manifest.spec instanceof Object;
  return key === planned.definedBy || (isDefinition && isInstanceOf(manifest as Definition, planned.manifest));
}

function noteAbout(needed: PlannedObject): string {
  return `not checked by the server: it needs ${describeObject(needed.id)} as this change leaves it`;
}
