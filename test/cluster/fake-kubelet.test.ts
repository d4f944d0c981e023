import { beforeAll, describe, test, type ExpectStatic } from 'vitest';
import type { JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { PODS, SERVICE_ACCOUNTS, type Resource } from '../../src/kube/resources.ts';
import { BEHAVIOUR_ANNOTATION } from '../../src/sandbox/pod-status.ts';
import { admin, kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';

const namespace = 'stand-in';
const DEPLOYMENTS: Resource = { apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments', namespaced: true };
const JOBS: Resource = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true };

function create({ apiVersion, kind, ...rest }: Resource, name: string, spec: JsonMap): Promise<KubeObject> {
  return admin.create({ apiVersion, kind, ...rest }, { apiVersion, kind, metadata: { name, namespace }, spec });
}

function template(name: string, image: string, spec: JsonMap = {}): JsonMap {
  return { metadata: { labels: { name } }, spec: { containers: [{ name: 'main', image }], ...spec } };
}

function reaches(expect: ExpectStatic, resource: Resource, name: string, status: JsonMap): Promise<void> {
  return eventually(async () => expect(await admin.get(resource, { namespace, name })).toMatchObject({ status }));
}

const podsOf = (name: string): Promise<KubeObject[]> => admin.list(PODS, { namespace, labelSelector: `name=${name}` });
const waiting = (reason: string): JsonMap[] => [{ ready: false, state: { waiting: { reason } } }];

beforeAll(async () => {
  await kubectl(['create', 'namespace', namespace]);
  await eventually(async () => (await admin.get(SERVICE_ACCOUNTS, { namespace, name: 'default' })) !== undefined);
});

describe.concurrent('the fake kubelet', () => {
  test('makes a Deployment available, fails a live pod on request, and lets it be collected', async ({ expect }) => {
    const name = 'web';
    await create(DEPLOYMENTS, name, { selector: { matchLabels: { name } }, template: template(name, 'web:1') });
    await reaches(expect, DEPLOYMENTS, name, { availableReplicas: 1 });
    const [{ metadata }] = (await podsOf(name)) as [KubeObject];

    await admin.patch(PODS, metadata, { metadata: { annotations: { [BEHAVIOUR_ANNOTATION]: 'crash' } } });
    await reaches(expect, PODS, metadata.name, { containerStatuses: waiting('CrashLoopBackOff') });
    await reaches(expect, DEPLOYMENTS, name, { unavailableReplicas: 1 });
    await admin.patch(PODS, metadata, { metadata: { annotations: { [BEHAVIOUR_ANNOTATION]: null } } });
    await reaches(expect, DEPLOYMENTS, name, { availableReplicas: 1 });

    await admin.delete(DEPLOYMENTS, { namespace, name });
    await eventually(async () => expect(await podsOf(name)).toEqual([]));
  });

  test.for([
    ['missing', { phase: 'Pending', containerStatuses: waiting('ImagePullBackOff') }],
    ['crash', { phase: 'Running', containerStatuses: waiting('CrashLoopBackOff') }],
    ['hang', { phase: 'Running', containerStatuses: [{ ready: false, state: { running: {} } }] }],
  ] as const)('fails a pod whose tag is %s', async ([tag, status], { expect }) => {
    await create(PODS, tag, { containers: [{ name: 'main', image: `registry.example.com:5000/web:${tag}` }] });
    await reaches(expect, PODS, tag, status);
  });

  test('holds a pod back behind a failing init container', async ({ expect }) => {
    const initContainers = [{ name: 'migrate', image: 'migrate:crash' }];
    await create(PODS, 'init', { initContainers, containers: [{ name: 'main', image: 'web:1' }] });
    await reaches(expect, PODS, 'init', {
      phase: 'Pending',
      initContainerStatuses: waiting('CrashLoopBackOff'),
      containerStatuses: waiting('PodInitializing'),
    });
  });

  test.for([
    ['1', 'Never', 'Complete'],
    ['crash', 'Never', 'Failed'],
    ['crash', 'OnFailure', 'Failed'],
  ] as const)('ends a Job with tag %s and restartPolicy %s as %s', async ([tag, restartPolicy, type], { expect }) => {
    const name = `job-${tag}-${restartPolicy.toLowerCase()}`;
    await create(JOBS, name, { backoffLimit: 0, template: template(name, `task:${tag}`, { restartPolicy }) });
    const conditions: unknown = expect.arrayContaining([expect.objectContaining({ type, status: 'True' })]);
    await reaches(expect, JOBS, name, { conditions });
  });

  test('lets a finished Job expire', async ({ expect }) => {
    const name = 'expiring';
    const spec = { ttlSecondsAfterFinished: 0, template: template(name, 'task:1', { restartPolicy: 'Never' }) };
    await create(JOBS, name, spec);
    await eventually(async () => expect(await admin.get(JOBS, { namespace, name })).toBeUndefined());
  });

  test('finishes a deleted pod that is bound to a node', async ({ expect }) => {
    const name = 'bound';
    await create(PODS, name, { nodeName: 'node-1', containers: [{ name: 'main', image: 'web:1' }] });
    await reaches(expect, PODS, name, { phase: 'Running' });
    expect(await admin.delete(PODS, { namespace, name })).toBeDefined();
    await eventually(async () => expect(await admin.get(PODS, { namespace, name })).toBeUndefined());
  });
});
