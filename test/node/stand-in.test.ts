import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { textAt, type JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { Reflector } from '../../src/kube/reflector.ts';
import { PODS } from '../../src/kube/resources.ts';
import { fakePodStatus } from '../../src/sandbox/pod-status.ts';
import { admin } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { account, manifest, withMetadata } from '../support/manifests.ts';
import { startNodeRegistry, test } from '../support/node/fixtures.ts';
import { addImage } from '../support/node/images.ts';
import { onTestFinished } from '../support/test-end.ts';

const UNTIL_STOPPED = 'trap "exit 143" TERM; sleep infinity & wait';
/** Images that do what their tag tells the stand-in. No image is tagged `missing`. */
const SCRIPTS = { serve: UNTIL_STOPPED, hang: UNTIL_STOPPED, finish: 'exit 0', crash: 'exit 1' };
type Tag = keyof typeof SCRIPTS | 'missing';
/** Stands for a repository in the test's registry. */
const REPOSITORY = 'REPOSITORY';

/** Times, ids, addresses, and what only repeats the pod's spec. */
const LEFT_OUT = /Time$|At$|ID$|IPs?$|^(image|resources|volumeMounts|qosClass)$/;

const PROBE = { readinessProbe: { tcpSocket: { port: 80 } } };
const NEVER = { restartPolicy: 'Never' };
const ON_FAILURE = { restartPolicy: 'OnFailure' };

function container(tag: Tag, name = 'main', fields: JsonMap = {}): JsonMap {
  return { name, image: `${REPOSITORY}:${tag}`, ...fields };
}

const init = (tag: Tag, main: 'serve' | 'finish' = 'serve'): JsonMap => ({
  initContainers: [container('finish', 'first'), container(tag, 'second'), container('finish', 'third')],
  containers: [container(main)],
});
const sidecar = container('serve', 'sidecar', { restartPolicy: 'Always' });

const SPECS: Record<string, JsonMap> = {
  running: { containers: [container('serve')] },
  'not-ready': { containers: [container('hang', 'main', PROBE)] },
  crashing: { containers: [container('crash')] },
  'partly-crashing': { containers: [container('serve', 'web'), container('crash', 'proxy')] },
  'missing-image': { containers: [container('missing')] },
  'running-job': { containers: [container('hang')], ...NEVER },
  'completed-job': { containers: [container('finish')], ...NEVER },
  'failed-job': { containers: [container('crash')], ...NEVER },
  'partly-failed-job': { containers: [container('crash'), container('hang', 'other')], ...NEVER },
  'partly-completed-job': { containers: [container('finish'), container('hang', 'other')], ...NEVER },
  'retrying-job': { containers: [container('crash')], ...ON_FAILURE },
  initialized: init('finish'),
  'running-init': init('hang'),
  'crashing-init': init('crash'),
  'missing-init': init('missing'),
  'failed-init': { ...init('crash', 'finish'), ...NEVER },
  'unready-sidecar': {
    initContainers: [container('hang', 'sidecar', { restartPolicy: 'Always', ...PROBE })],
    containers: [container('serve')],
  },
  deleted: { containers: [container('serve')] },
  sidecar: { initContainers: [sidecar], containers: [container('serve')] },
  'completed-with-sidecar': { initContainers: [sidecar], containers: [container('finish')], ...NEVER },
};

/** The stand-in skips to the end of a crash loop's back-off, so only whether a container was restarted counts. */
function comparable(status: unknown): unknown {
  return JSON.parse(JSON.stringify(status), (key, value: unknown) => {
    if (LEFT_OUT.test(key)) return undefined;
    if (key === 'restartCount') return value !== 0;
    return typeof value === 'string' ? value.replace(/^back-off \w+/, 'back-off') : value;
  });
}

function standIn(pod: KubeObject): unknown {
  return comparable(fakePodStatus({ ...pod, status: undefined }, '2000-01-01T00:00:00Z'));
}

function kubelet({ status = {} }: KubeObject): unknown {
  return comparable(status);
}

test('the stand-in gives each pod the status that the kubelet arrives at', async ({ tenant }) => {
  const repository = `${(await startNodeRegistry()).host}/app`;
  for (const [tag, script] of Object.entries(SCRIPTS)) {
    await addImage(`${repository}:${tag}`, { config: { Cmd: ['sh', '-c', script] } });
  }
  // A pod that fails goes through several statuses by turns, so each version of it is kept.
  const versions: KubeObject[] = [];
  const reflector = new Reflector<KubeObject>(
    admin,
    PODS,
    { namespace: tenant.namespace },
    {
      transform: (pod) => pod,
      listed: (pods) => versions.push(...pods),
      changed: (pod) => versions.push(pod),
    },
  );
  onTestFinished(() => reflector.stop());

  await tenant.live(account('default'));
  const pods = Object.entries(SPECS).map(([name, spec]) => {
    const pod = manifest('v1', 'Pod', name, {
      spec: JSON.parse(JSON.stringify(spec).replaceAll(REPOSITORY, repository)),
    });
    return withMetadata(pod, { finalizers: name === 'deleted' ? ['example.com/hold'] : [] });
  });
  await Promise.all(pods.map((pod) => tenant.create(pod)));
  const deleted = manifest('v1', 'Pod', 'deleted');
  await eventually(async () => textAt(await tenant.get(deleted), 'status', 'phase') === 'Running');
  await tenant.delete(deleted);

  const differing = (): KubeObject[] =>
    Object.keys(SPECS).flatMap((name) => {
      const own = versions.filter(({ metadata }) => metadata.name === name);
      const counted = own.filter(({ metadata }) => name !== 'deleted' || metadata.deletionTimestamp !== undefined);
      const isSame = counted.some((pod) => isDeepStrictEqual(standIn(pod), kubelet(pod)));
      return isSame ? [] : (own.at(-1) ?? manifest('v1', 'Pod', name));
    });
  const byName = (statusOf: (pod: KubeObject) => unknown): JsonMap =>
    Object.fromEntries(differing().map((pod) => [pod.metadata.name, statusOf(pod)]));
  await eventually(
    () => {
      expect(byName(standIn)).toEqual(byName(kubelet));
      return differing().length === 0;
    },
    { timeoutMs: 150_000, intervalMs: 1000 },
  );
  await Promise.all(pods.map((pod) => tenant.delete(pod)));
}, 300_000);
