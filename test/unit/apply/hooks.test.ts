import { expect, test } from 'vitest';
import type { KubeObject } from '../../../src/api/object.ts';
import { hasDeletePolicy, runOrder, runsOf, stampedForAttempt } from '../../../src/apply/hooks/marks.ts';
import { annotated, job, secret } from '../../support/manifests.ts';

const runs = (marks: Record<string, string>): string[] | undefined =>
  runsOf({ manifest: annotated(job('j'), marks), origin: 'j.yaml:1' });

test.each<[Record<string, string>, string[] | undefined]>([
  [{}, undefined],
  [{ 'towline.dev/hook': '' }, undefined],
  [{ 'towline.dev/hook': 'pre-install, post-delete' }, ['pre-install', 'post-delete']],
  [{ 'towline.dev/hook': 'pre-upgrade', 'towline.dev/plan': 'backup' }, ['pre-upgrade', 'plan backup']],
  [{ 'helm.sh/hook': 'Post-Upgrade,pre-rollback' }, ['post-upgrade']],
  [{ 'helm.sh/hook': 'test' }, []],
  [{ 'helm.sh/hook': 'crd-install' }, undefined],
  [{ 'helm.sh/hook': 'pre-install', 'towline.dev/hook': 'pre-delete' }, ['pre-delete']],
  [{ 'argocd.argoproj.io/hook': 'PreSync' }, ['pre-install', 'pre-upgrade']],
  [{ 'argocd.argoproj.io/hook': 'Sync' }, undefined],
  [{ 'argocd.argoproj.io/hook': 'Skip' }, []],
  [{ 'argocd.argoproj.io/hook': 'constructor' }, []],
])('an object marked %j runs at %j', (marks, expected) => {
  expect(runs(marks)).toEqual(expected);
});

test.each<Record<string, string>>([{ 'towline.dev/hook': 'preinstall' }, { 'towline.dev/plan': 'Back/up' }])(
  '%j is refused with its file',
  (marks) => {
    expect(() => runs(marks)).toThrow(/j\.yaml:1.*is no hook or plan/);
  },
);

test("a wave runs together, and Helm's hooks one by one, by weight, name and kind", () => {
  const order = (objects: KubeObject[]): string[] =>
    runOrder(objects.map((manifest) => ({ manifest }))).map((group) =>
      group.map(({ manifest }) => `${manifest.kind} ${manifest.metadata.name}`).join(),
    );
  expect(order([annotated(job('c'), { 'towline.dev/wave': '1' }), job('b'), job('a')])).toEqual([
    'Job a,Job b',
    'Job c',
  ]);
  const weighed = (object: KubeObject, weight: string): KubeObject =>
    annotated(object, { 'helm.sh/hook': 'pre-install', 'helm.sh/hook-weight': weight });
  expect(
    order([
      weighed(job('a'), '10'),
      weighed(job('c'), 'none'),
      weighed(job('b'), '0'),
      weighed(secret('z'), '0'),
      weighed(job('d'), '-2'),
      weighed(secret('b'), '0'),
    ]),
  ).toEqual(['Job d', 'Secret b', 'Job b', 'Job c', 'Secret z', 'Job a']);
});

test.each([
  ['helm.sh', 'before-hook-creation,hook-succeeded', true, false],
  ['argocd.argoproj.io', 'HookFailed', false, true],
  ['helm.sh', 'before-hook-creation', false, false],
])('the policy of %s, %s', (domain, policy, onSuccess, onFailure) => {
  const object = annotated(job('j'), { [`${domain}/hook-delete-policy`]: policy });
  expect([hasDeletePolicy('succeeded', object), hasDeletePolicy('failed', object)]).toEqual([onSuccess, onFailure]);
});

test("a hook's TTL is long enough for its result to be seen", () => {
  const ttl = (ttlSecondsAfterFinished?: number): unknown =>
    stampedForAttempt(job('j', '1', { ttlSecondsAfterFinished }), 'x').spec;
  expect([ttl(0), ttl(7200), ttl()]).toMatchObject(
    [3600, 7200, undefined].map((seconds) => ({ ttlSecondsAfterFinished: seconds })),
  );
});
