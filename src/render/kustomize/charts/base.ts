import type { StepContext } from '../../engine.ts';
import { Output } from '../../manifests/output.ts';
import { below, displayPath } from '../../paths.ts';
import { jsonAsYaml } from '../../tools/objects.ts';
import type { Files } from '../../tools/tool-folder.ts';
import type { InflatedChart } from './inflate.ts';

/** kustomize's own mark on the objects of a chart. It keeps a `namespace` off them, and is gone from the output. */
const MARK = {
  apiVersion: 'builtin',
  kind: 'AnnotationsTransformer',
  metadata: { name: 'chart' },
  annotations: { 'internal.config.kubernetes.io/helm-generated': 'true' },
  fieldSpecs: [{ path: 'metadata/annotations', create: true }],
};

/** The files of a base that holds a chart's output. kustomize gets helm's text, since it reads YAML in its own way. */
export function asBase({ folder, written }: InflatedChart): Files {
  const top = displayPath(folder);
  const files: Files = new Map(written.map(({ path, bytes }) => [below(top, path) ?? path, bytes]));
  const resources = [...files.keys()].map((name) => `./${name}`);
  return files.set(
    'kustomization.yaml',
    jsonAsYaml(JSON.stringify({ resources, transformers: [JSON.stringify(MARK)] })),
  );
}

/** Has the Secrets of the charts redacted, since kustomize may quote an object when it fails. */
export async function noteSecretsOf(context: StepContext, charts: readonly InflatedChart[]): Promise<void> {
  const files = charts.flatMap(({ written }) => written).filter(({ bytes }) => Buffer.from(bytes).includes('Secret'));
  // If this refuses a file, its error takes the place of kustomize's.
  const output = new Output(await context.workers.run('generated', { files, laterKeyWins: true }, context));
  context.trace.noteSecretsIn((await output.unpack()).objects);
}
