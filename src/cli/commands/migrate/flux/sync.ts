// The roots that no Kustomization in a file stands for.
import { posix } from 'node:path';
import { isMap, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { parseYamlDocuments } from '../../../../api/yaml.ts';
import { cleanPath } from '../../../../render/paths.ts';
import { textOf } from '../../../../render/source-file.ts';
import type { Checkout } from '../tool.ts';
import type { Deployed, Root } from './cluster.ts';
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

/** The `sync` of each FluxInstance, and of the values for its chart, with the instance's namespace. */
export async function syncsIn({ files, found }: Checkout, paths: readonly string[]): Promise<[JsonMap, string][]> {
  const documents: unknown[] = found.flatMap(({ object }) => (isFluxObject(object) ? [object] : []));
  for (const path of paths.filter((one) => MAY_HOLD_VALUES.test(one))) {
    try {
      documents.push(
        ...parseYamlDocuments(textOf({ path, bytes: await files.read(path) }), path).map(({ value }) => value),
      );
    } catch {
      // It may be a template.
    }
  }
  return documents.flatMap((document): [JsonMap, string][] => {
    const sync = [['spec'], ['spec', 'values', 'instance'], ['instance']]
      .map((at) => valueAt(document, ...at, 'sync'))
      .find(isMap);
    const namespace = textAt(document, 'spec', 'targetNamespace') ?? textAt(document, 'metadata', 'namespace');
    return sync && textAt(sync, 'url') ? [[sync, namespace ?? FLUX_SYSTEM]] : [];
  });
}

export function pathOf(kustomization: KubeObject): string {
  return cleanPath(posix.join('/', textAt(kustomization, 'spec', 'path') ?? '')) ?? '';
}
