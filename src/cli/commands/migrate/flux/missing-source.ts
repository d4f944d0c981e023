import { isDeepStrictEqual } from 'node:util';
import { textAt } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { cleanPath } from '../../../../render/paths.ts';
import { isSshUrl } from '../draft.ts';
import type { MissingSource } from './artifact.ts';
import type { Cluster, Deployed } from './cluster.ts';
import { FLUX_SYSTEM, SOURCE_GROUP } from './kinds.ts';

/** A source that no Kustomization deploys was applied by hand, or by `flux bootstrap`. A string says why there is none. */
export async function standInFor(
  missing: MissingSource,
  user: Deployed,
  { checkout }: Cluster,
): Promise<Deployed | string | undefined> {
  const { kind, namespace, sourceName: name } = missing;
  const matches = checkout.found.filter(
    ({ object }) =>
      kindKeyOf(object) === `${kind}.${SOURCE_GROUP}` &&
      object.metadata.name === name &&
      (object.metadata.namespace ?? namespace) === namespace,
  );
  const standIn = (spec: unknown, text: string, pauses: boolean): Deployed => {
    const object: KubeObject = { apiVersion: `${SOURCE_GROUP}/v1`, kind, metadata: { name, namespace }, spec };
    return { object, isImplied: true, notes: [{ field: '', text, pauses }] };
  };
  const [first] = matches;
  const isBootstrapped = kind === 'GitRepository' && name === FLUX_SYSTEM;
  // Each cluster has a flux-system of its own, so that of another says nothing.
  if (first !== undefined && !(isBootstrapped && first.path.endsWith('gotk-sync.yaml'))) {
    const isDoubtful = matches.some(({ object }) => !isDeepStrictEqual(object.spec, first.object.spec));
    const hasVariable = JSON.stringify(first.object.spec ?? {}).includes('${');
    return standIn(first.object.spec, `is taken from ${first.path}, which nothing deploys`, isDoubtful || hasVariable);
  }
  const [url] = checkout.remotes;
  if (isBootstrapped && url === undefined)
    return 'its source is the checkout, which has no remote. Name its URL with --repo.';
  if (kind !== 'GitRepository' || url === undefined) return undefined;
  const spec = { url, ref: { name: 'HEAD' }, secretRef: isSshUrl(url) ? { name } : undefined };
  const text = "is in no file, so the App follows the default branch of the checkout's remote";
  if (isBootstrapped) return standIn(spec, `${text}. Add a secretRef if that is private.`, false);
  const path = cleanPath(textAt(user.object, 'spec', 'path') ?? '');
  return path && (await checkout.files.kindOf(path)) === 'folder' ? standIn(spec, text, true) : undefined;
}
