import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { chartFiles } from '../../../scripts/generate/chart.ts';
import { valueAt, type JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { parseYamlDocuments } from '../../../src/api/yaml.ts';
import { bundledObjects, installManifests } from '../../../src/host/manifests.ts';
import { packagePath } from '../../../src/host/package.ts';
import { outputOf } from '../../support/run.ts';

const KEEP = 'helm.sh/resource-policy';
const DIGEST = `sha256:${'0'.repeat(64)}`;
const TEXT = 'a: "b" #{{ c }}\n- <d>';
const EVERY_VALUE = {
  image: { repository: 'example.com:5000/towline', tag: '1.10', digest: DIGEST, pullPolicy: 'Always' },
  imagePullSecrets: [{ name: 'pull' }],
  clusterName: 'prod-eu',
  replicas: 2,
  resources: { limits: { memory: '2Gi' } },
  nodeSelector: { pool: 'true' },
  tolerations: [{ operator: 'Exists' }],
  affinity: { nodeAffinity: {} },
  topologySpreadConstraints: [{ maxSkew: 1 }],
  priorityClassName: 'high',
  commonLabels: { team: '007', 'app.kubernetes.io/name': 'other' },
  podLabels: { tier: 'no', 'app.kubernetes.io/name': 'other' },
  podAnnotations: { pod: TEXT },
  serviceAnnotations: { service: TEXT },
  serviceAccountAnnotations: { account: TEXT },
  extraArgs: ['--concurrency', '4', TEXT],
  extraEnv: [{ name: 'A', value: TEXT }],
  extraVolumes: [{ name: 'webhook', secret: { secretName: 'webhook' } }],
  extraVolumeMounts: [{ name: 'webhook', mountPath: '/webhook' }],
};

test('the generated files of the chart are current (if not, run `npm run generate`)', () => {
  for (const [path, text] of Object.entries(chartFiles())) expect(readFileSync(packagePath(path), 'utf8')).toBe(text);
});

test('the schema, the manual and the test below name every value', () => {
  const names = Object.keys(bundledObjects('chart/values.yaml')[0] ?? {});
  const schema = JSON.parse(readFileSync(packagePath('chart/values.schema.json'), 'utf8')) as { properties: JsonMap };
  expect(Object.keys(schema.properties)).toEqual(['global', ...names]);
  expect(Object.keys(EVERY_VALUE)).toEqual(names);
  const page = readFileSync(packagePath('docs/chart.md'), 'utf8');
  expect(names.filter((name) => !page.includes(`\`${name}`))).toEqual([]);
});

describe.for([3, 4])('helm %i', (major) => {
  const helm = (args: string[], values: JsonMap = {}): Promise<string> =>
    outputOf(major === 3 ? join(inject('helm3'), 'helm') : 'helm', [...args, packagePath('chart'), '--values=-'], {
      input: JSON.stringify(values),
    });
  const render = async (namespace: string, values?: JsonMap): Promise<KubeObject[]> =>
    parseYamlDocuments(await helm(['template', '-n', namespace, 'a'], values), 'helm').map(
      ({ value }) => value as KubeObject,
    );

  test('the chart passes lint, and gives the objects of deploy/ in any namespace', async () => {
    await helm(['lint', '--strict']);
    const objects = await render('123');
    const kept = objects.filter(({ metadata }) => metadata.annotations?.[KEEP] === 'keep');
    expect(objects.filter(({ kind }) => kind === 'CustomResourceDefinition')).toEqual(
      kept.filter(({ kind }) => !kind.includes('Policy')),
    );
    for (const { metadata } of kept) delete metadata.annotations;
    const expected = installManifests({ namespace: '123' }).filter(({ kind }) => kind !== 'Namespace');
    expect(new Set(objects)).toEqual(new Set(expected));
  });

  test('each value reaches its field unchanged, and no label overrides the selector', async () => {
    const objects = await render('a', EVERY_VALUE);
    const ofKind = (wanted: string): KubeObject | undefined => objects.find(({ kind }) => kind === wanted);
    const { imagePullSecrets, tolerations, affinity, topologySpreadConstraints, priorityClassName } = EVERY_VALUE;
    const labels = { team: '007', 'app.kubernetes.io/name': 'towline' };
    expect(objects.filter(({ metadata }) => metadata.labels?.team !== '007')).toEqual([]);
    expect(ofKind('Service')?.metadata).toMatchObject({ labels, annotations: { service: TEXT } });
    expect(ofKind('ServiceAccount')?.metadata.annotations).toEqual({ account: TEXT });
    const container = {
      image: `example.com:5000/towline:1.10@${DIGEST}`,
      imagePullPolicy: 'Always',
      args: expect.arrayContaining(['--leader-elect', '--cluster-name=prod-eu', ...EVERY_VALUE.extraArgs]) as unknown,
      env: EVERY_VALUE.extraEnv,
      resources: { requests: { cpu: '100m' }, limits: { memory: '2Gi' } },
      volumeMounts: [{ name: 'cache' }, ...EVERY_VALUE.extraVolumeMounts],
    };
    expect(valueAt(ofKind('Deployment'), 'spec')).toMatchObject({
      replicas: 2,
      template: {
        metadata: { labels: { ...labels, tier: 'no' }, annotations: { pod: TEXT } },
        spec: {
          imagePullSecrets,
          tolerations,
          affinity,
          topologySpreadConstraints,
          priorityClassName,
          nodeSelector: { 'kubernetes.io/os': 'linux', pool: 'true' },
          containers: [container],
          volumes: [{ name: 'cache' }, ...EVERY_VALUE.extraVolumes],
        },
      },
    });
  });

  test.for<[JsonMap, string]>([
    [{ replicaCount: 2 }, 'replicaCount'],
    [{ image: { repository: 'example.com/towline:1' } }, 'repository'],
    [{ image: { tag: 1.1 } }, 'tag'],
  ])('the values %j are refused', async ([values, name]) => {
    await expect(render('a', values)).rejects.toThrow(new RegExp(`schema.*${name}`, 's'));
  });
});
