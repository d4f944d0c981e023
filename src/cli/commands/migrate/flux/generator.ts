import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { SpecReader, type Cluster } from './cluster.ts';
import { foldersOf } from './files.ts';
import { SOURCE_GROUP } from './kinds.ts';

/** The ExternalArtifacts that an ArtifactGenerator makes. Each has the generator's `sources`, and its own `copy`. */
export async function artifactsOf(generator: KubeObject, cluster: Cluster): Promise<KubeObject[]> {
  const { namespace } = generator.metadata;
  const sources = valueAt(generator, 'spec', 'sources');
  return (await capturesOf(generator, cluster)).flatMap((captures) =>
    listAt(generator, 'spec', 'artifacts').map((artifact) => {
      const filled = (text = ''): string =>
        text.replace(/\{(\w+)\}/g, (whole, name: string) => captures.get(name) ?? whole);
      const copy = listAt(artifact, 'copy').map((one) => ({
        ...(one as object),
        from: filled(textAt(one, 'from')),
        to: filled(textAt(one, 'to')),
      }));
      const metadata = { name: filled(textAt(artifact, 'name')).toLowerCase(), namespace };
      return { apiVersion: `${SOURCE_GROUP}/v1`, kind: 'ExternalArtifact', metadata, spec: { sources, copy } };
    }),
  );
}

/** For each folder that `pathPattern` matches, what its placeholders stand for. */
async function capturesOf(generator: KubeObject, cluster: Cluster): Promise<Map<string, string>[]> {
  const { spec, sources } = new SpecReader(generator, cluster);
  const [alias, ...names] = spec.at('pathPattern').text()?.slice(1).split('/') ?? [];
  if (alias === undefined) return [new Map()];
  const ref = spec
    .at('sources')
    .items()
    .find((source) => source.at('alias').text() === alias);
  const files =
    ref && (await cluster.files.list(sources.artifactOf(sources.open(ref, generator.metadata.namespace)).mounts, ''));
  if (files === undefined) throw new Error('the source of its pathPattern cannot be read');
  const folders = new Set(
    files.flatMap(({ name, isIgnored }) => (isIgnored ? [] : (foldersOf(name)[names.length - 1] ?? []))),
  );
  return [...folders].flatMap((folder) => {
    const captures = new Map<string, string>();
    const matches = folder.split('/').every((name, index) => {
      const [, before = names[index] ?? '', key, after = ''] = /^([^{]*)\{(\w+)\}(.*)$/.exec(names[index] ?? '') ?? [];
      if (key === undefined) return name === before || before === '*';
      captures.set(key, name.slice(before.length, name.length - after.length));
      return name.startsWith(before) && name.endsWith(after) && captures.get(key) !== '';
    });
    return matches ? [captures] : [];
  });
}
