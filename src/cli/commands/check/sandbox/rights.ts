import { ANNOTATION, annotationOf } from '../../../../api/marks.ts';
import { kindKey } from '../../../../api/object.ts';
import { runsToCompletion } from '../../../../apply/hooks/marks.ts';
import { NAMESPACE_KIND } from '../../../../apply/protection.ts';
import { isAllowed } from '../../../../kube/access-review.ts';
import type { KubeClient } from '../../../../kube/client.ts';
import { ignoreCodes } from '../../../../kube/errors.ts';
import type { Deployer, Entry } from './layout.ts';

/** What an App needs to deploy an object, to change it and to put it back. */
const DEPLOY_VERBS = ['get', 'create', 'patch'];

/** Asks the API server for an account's rights as they are now, once for each kind and namespace. */
export class Rights {
  private readonly answers = new Map<string, Promise<boolean>>();

  constructor(private readonly admin: KubeClient) {}

  /** A hook's Job is deleted before it runs again. An object that was there before its App need not be created. */
  async lackingToDeploy(entry: Entry): Promise<string[]> {
    const { manifest, resource } = entry.planned;
    const verbs = entry.isRun && runsToCompletion(manifest) ? [...DEPLOY_VERBS, 'delete'] : DEPLOY_VERBS;
    const lacking = await this.lacking(entry.deployer, entry, verbs);
    const live =
      lacking.includes('create') && resource && (await ignoreCodes([422], this.admin.get(resource, manifest.metadata)));
    return live && annotationOf(live, ANNOTATION.adopted) ? lacking.filter((verb) => verb !== 'create') : lacking;
  }

  /** Those of the verbs that the deployer may not use on the object. */
  async lacking({ user, context }: Deployer, { planned }: Entry, verbs: readonly string[]): Promise<string[]> {
    const { id, resource } = planned;
    if (resource === undefined) return [];
    // A request for a Namespace counts as one inside it.
    const namespace = kindKey(id) === NAMESPACE_KIND ? id.name : id.namespace;
    const lacking: string[] = [];
    for (const verb of verbs) {
      const right = { verb, group: id.group, resource: resource.plural, namespace };
      const key = JSON.stringify([user, right]);
      const forAnyName = this.answers.get(key) ?? isAllowed(context.client, right);
      this.answers.set(key, forAnyName);
      if (await forAnyName) continue;
      if (verb === 'list' || !(await isAllowed(context.client, { ...right, name: id.name }))) lacking.push(verb);
    }
    return lacking;
  }
}

/** Such as `the account shop/deployer may not create or patch deployments.apps in the namespace shop`. */
export function describeLack({ app }: Deployer, { planned }: Entry, verbs: readonly string[]): string {
  const { id, resource } = planned;
  const account = `${app.manifest.metadata.namespace}/${app.spec?.serviceAccountName ?? ''}`;
  const actions = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(verbs);
  const kind = kindKey({ group: id.group, kind: resource?.plural ?? id.kind });
  return `the account ${account} may not ${actions} ${kind}${id.namespace && ` in the namespace ${id.namespace}`}`;
}
