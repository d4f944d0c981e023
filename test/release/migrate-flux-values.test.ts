// `flux debug helmrelease` merges a release's values with the code of Flux's controller, and needs an API server.
import { expect, inject, test } from 'vitest';
import { textAt, type JsonMap } from '../../src/api/json.ts';
import { parseYamlDocuments, toYaml } from '../../src/api/yaml.ts';
import { kubectl } from '../support/cluster.ts';
import { configMap, namespace, withMetadata } from '../support/manifests.ts';
import { outputOf } from '../support/run.ts';
import { program } from '../support/servers/programs.ts';
import { startEmptyCluster } from '../support/start-cluster.ts';
import { onTestFinished } from '../support/test-end.ts';
import { helmRelease, migrating, objectsIn, resultsOf } from '../unit/cli/migrate-flux/rig.ts';
import { chart, under } from '../unit/render/engines.ts';

const DATA = {
  'values.yaml': 'db: {user: first, port: 1}\nlist: [1, 2]\ntop: first',
  other: 'db: {user: second}\nlist: [3]',
  unrelated: 'cache: {size: 1}',
  text: 'targeted\n',
};
const from = (valuesKey?: string, targetPath?: string): JsonMap => ({
  kind: 'ConfigMap',
  name: 'a',
  valuesKey,
  targetPath,
});
const INLINE = { top: 'inline', db: { user: 'inline', password: 'inline' } };
const CASES: JsonMap[][] = [
  [from(), from('other')],
  [from('other'), from()],
  [from('text', 'top')],
  [from('text', 'db.user')],
  [from('text', 'db.user'), from('text', 'db.password')],
  [from('text', 'db.user'), from()],
  [from('text', 'db.port'), from()],
  [from(), from('text', 'db.user')],
  [from('unrelated'), from('text', 'db.user')],
  [from('text', 'new.key'), from('text', 'labels.a\\.b/c')],
  [{ ...from('missing'), optional: true }, { kind: 'Secret', name: 'missing', optional: true }, from('other')],
];

test('the App of a HelmRelease gives its chart the values that Flux does', async () => {
  const on = await startEmptyCluster({ programs: inject('programs') });
  onTestFinished(() => on.stop());
  const flux = async (...args: string[]): Promise<string> =>
    outputOf(await program('flux'), args, { env: { KUBECONFIG: on.kubeconfig } });
  const apply = (objects: object[]): Promise<string> =>
    kubectl(['apply', '--server-side', '-f', '-'], { on, input: objects.map(toYaml).join('---\n') });
  const crds = objectsIn(await flux('install', '--export')).filter(({ metadata }) =>
    metadata.name.startsWith('helmreleases.'),
  );
  await apply([...crds, namespace('flux-system')]);
  await kubectl(['wait', 'crd', '--all', '--for=condition=Established'], { on });
  const releases = CASES.flatMap((valuesFrom, index) => [
    helmRelease(`alone-${index}`, { interval: '1h', valuesFrom }),
    helmRelease(`inline-${index}`, { interval: '1h', valuesFrom, values: INLINE }),
  ]);
  const objects = [withMetadata(configMap('a', DATA), { namespace: 'flux-system' }), ...releases];
  await apply(objects);

  const template = `${toYaml(configMap('a'))}  values: {{ toJson .Values | quote }}\n`;
  const tree = { 'clusters/one/all.yaml': objects, ...under('chart', chart({ 'templates/a.yaml': template })) };
  await migrating(tree, async ({ conversions, appOf, render }) => {
    expect(new Set(Object.values(resultsOf(conversions)))).toEqual(new Set(['converted']));
    for (const {
      metadata: { name },
    } of releases) {
      const app = appOf(`HelmRelease ${name}`);
      const [[rendered], shown] = await Promise.all([
        render(app, app.given),
        flux('debug', 'helmrelease', name, '--show-values'),
      ]);
      const values: unknown = JSON.parse(textAt(rendered, 'data', 'values') ?? '');
      expect([name, values]).toEqual([name, parseYamlDocuments(shown, 'flux')[0]?.value]);
    }
  });
});
