// The roots that no Kustomization in a file stands for.
import { posix } from 'node:path';
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { parseYamlDocuments, toYaml } from '../../../../api/yaml.ts';
import { cleanPath, joinPath } from '../../../../render/paths.ts';
import { textOf } from '../../../../render/source-file.ts';
import { asTemplate } from '../kustomize.ts';
import type { Checkout } from '../tool.ts';
import type { Deployed, Root } from './cluster.ts';
import { topOfArtifact } from './stand-ins.ts';
import { FLUX_SYSTEM, isFluxObject, SOURCE_GROUP } from './kinds.ts';

const MAY_HOLD_VALUES = /flux.*values.*\.ya?ml$|values.*flux.*\.ya?ml$|(flux-)?instance[^/]*\.ya?ml$/;

/** The source and the Kustomization that the `sync` of a FluxInstance stands for. */
export function impliedRoot(sync: JsonMap, namespace: string): Root {
  const [kind, name] = [textAt(sync, 'kind') || 'GitRepository', textAt(sync, 'name') || namespace];
  const [url, ref, secret, provider] = ['url', 'ref', 'pullSecret', 'provider'].map(
    (key) => textAt(sync, key) || undefined,
  );
  const implied = (apiVersion: string, ownKind: string, spec: JsonMap): Deployed => ({
    object: { apiVersion, kind: ownKind, metadata: { name, namespace }, spec },
    isImplied: true,
    notes: [],
  });
  const source = implied(`${SOURCE_GROUP}/v1`, kind, {
    url,
    ref: { [kind === 'GitRepository' ? 'name' : 'tag']: ref },
    secretRef: secret && { name: secret },
    provider,
    interval: textAt(sync, 'interval') ?? '1m',
  });
  const kustomization = implied('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', {
    path: sync.path,
    prune: true,
    sourceRef: { kind, name },
  });
  const hasSource = url !== undefined && !JSON.stringify(source).includes('${');
  const seeds = hasSource ? [source, kustomization] : [kustomization];
  const folder = pathOf(kustomization.object);
  return {
    folder,
    seeds,
    paths: [],
    url: kind === 'GitRepository' ? url : folder && kind === 'OCIRepository' ? `${url}:${ref ?? 'latest'}` : undefined,
  };
}

/** The roots of each FluxInstance, and of the values for its chart. */
export async function instanceRootsIn(checkout: Checkout, paths: readonly string[]): Promise<Root[]> {
  const { files, found } = checkout;
  const documents: { value: unknown; path: string }[] = found.flatMap(({ object, path }) =>
    isFluxObject(object) ? [{ value: object, path }] : [],
  );
  for (const path of paths.filter((one) => MAY_HOLD_VALUES.test(one))) {
    try {
      const parsed = parseYamlDocuments(textOf({ path, bytes: await files.read(path) }), path);
      documents.push(...parsed.map(({ value }) => ({ value, path })));
    } catch {
      // It may be a template.
    }
  }
  const roots: Root[] = [];
  for (const { value, path } of documents) {
    const instance = [['spec'], ['spec', 'values', 'instance'], ['instance']]
      .map((at) => valueAt(value, ...at))
      .find((one) => textAt(one, 'sync', 'url'));
    if (!isMap(instance) || !isMap(instance.sync)) continue;
    const namespace = textAt(value, 'spec', 'targetNamespace') ?? textAt(value, 'metadata', 'namespace');
    const root = impliedRoot(instance.sync, namespace ?? FLUX_SYSTEM);
    const isArtifact = root.url?.startsWith('oci://') ?? false;
    const top = isArtifact ? topOfArtifact(root.folder, paths, path) : '';
    if (top === undefined || (await files.kindOf(joinPath(top, root.folder))) !== 'folder') continue;
    const seeds = await patched(root.seeds, instance, checkout);
    roots.push({ ...root, folder: joinPath(top, root.folder), top, instance, seeds });
  }
  return roots;
}

/** An instance's patches are for Flux's controllers, but also give the root its decryption, variables and the like. */
async function patched(seeds: Deployed[], instance: JsonMap, checkout: Checkout): Promise<Deployed[]> {
  const kinds = seeds.map(({ object }) => object.kind);
  const patches = listAt(instance, 'kustomize', 'patches').flatMap((entry) => {
    const [patch = '', target] = [textAt(entry, 'patch'), valueAt(entry, 'target')];
    const isForSeed = target !== undefined || kinds.includes(/^kind: *["']?(\w+)/m.exec(patch)?.[1] ?? '');
    return isForSeed && textAt(target, 'kind') !== 'Deployment' ? [{ patch: asTemplate(patch), target }] : [];
  });
  if (patches.length === 0) return seeds;
  const paths = Object.fromEntries(
    seeds.map(({ object }) => [`${object.kind}.yaml`, toYaml(JSON.parse(JSON.stringify(object)))]),
  );
  const spec = { fetch: [{ inline: { paths } }], template: [{ kustomize: { patches } }] };
  const render = await checkout.render({ name: FLUX_SYSTEM, namespace: undefined, spec });
  return seeds.map((seed) => {
    if (render.state === 'rendered')
      return { ...seed, object: render.objects.find(({ kind }) => kind === seed.object.kind) ?? seed.object };
    const text = `lacks the patches of the FluxInstance, which could not be applied: ${render.why}`;
    return { ...seed, notes: [{ field: 'spec', text, pauses: true }] };
  });
}

export function pathOf(kustomization: KubeObject): string {
  return cleanPath(posix.join('/', textAt(kustomization, 'spec', 'path') ?? '')) ?? '';
}
