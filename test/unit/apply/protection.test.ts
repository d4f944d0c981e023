import { expect, test } from 'vitest';
import { isImmutableFieldError, protectionOf, replaceObstacle } from '../../../src/apply/protection.ts';
import { annotated, object } from './objects.ts';

const PRUNE = 'towline.dev/prune';
const REPLACE = { 'towline.dev/replace': 'true' };

test.each<[string, Record<string, string>, string]>([
  ['ConfigMap', {}, 'none'],
  ['PersistentVolumeClaim', {}, 'keep'],
  ['PersistentVolume', {}, 'keep'],
  ['PersistentVolumeClaim', { [PRUNE]: 'true' }, 'none'],
  ['PersistentVolumeClaim', { [PRUNE]: 'true', 'helm.sh/resource-policy': 'keep' }, 'keep'],
  ['Namespace', {}, 'unlessEmpty'],
  ['CustomResourceDefinition', {}, 'unlessEmpty'],
  ['Namespace', { 'towline.dev/adopted': 'true' }, 'keep'],
  ['Namespace', { 'towline.dev/adopted': 'true', [PRUNE]: 'true' }, 'none'],
  ['ConfigMap', { 'towline.dev/adopted': 'true' }, 'none'],
  ['ConfigMap', { 'argocd.argoproj.io/sync-options': 'Replace=true,PruneLast=false' }, 'none'],
  ['ConfigMap', { 'kustomize.toolkit.fluxcd.io/prune': 'enabled' }, 'none'],
  ['ConfigMap', { 'kapp.k14s.io/delete-strategy': '' }, 'none'],
])('a %s with %o: %s', (kind, annotations, verdict) => {
  expect(protectionOf(annotated(kind, annotations)).verdict).toBe(verdict);
});

test.each([
  [PRUNE, 'false'],
  [PRUNE, 'flase'],
  [PRUNE, 'True'],
  [PRUNE, ''],
  ['helm.sh/resource-policy', ' Keep '],
  ['kustomize.toolkit.fluxcd.io/prune', 'disabled'],
  ['kustomize.toolkit.fluxcd.io/reconcile', 'disabled'],
  ['argocd.argoproj.io/sync-options', 'Validate=false, Prune=false'],
  ['argocd.argoproj.io/sync-options', 'Delete=confirm'],
  ['kapp.k14s.io/delete-strategy', 'orphan'],
  ['kapp.k14s.io/exists', ''],
  ['kapp.k14s.io/noop', ''],
])('%s: "%s" keeps an object, as an annotation or as a label', (name, value) => {
  const kept = { verdict: 'keep', why: `it is marked ${name}: "${value}"` };
  expect(protectionOf(object('ConfigMap', { annotations: { [name]: value } }))).toEqual(kept);
  // No label can hold an equals sign.
  if (!value.includes('=')) expect(protectionOf(object('ConfigMap', { labels: { [name]: value } }))).toEqual(kept);
});

test('a custom kind that is called Namespace is no container', () => {
  expect(protectionOf({ ...object('Namespace'), apiVersion: 'example.com/v1' }).verdict).toBe('none');
});

test.each([
  ['spec.template: Invalid value: {"spec":{"containers":[{"name":"a"}]}}: field is immutable', true],
  ['spec: Forbidden: spec is immutable after creation except resources.requests for bound claims', true],
  ["spec: Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden", true],
  ['spec: Forbidden: pod updates may not change fields other than `spec.containers[*].image`', true],
  ['spec.clusterIPs[0]: Invalid value: ["10.0.0.9"]: may not change once set', true],
  ['roleRef: Invalid value: {"Name":"b"}: cannot change roleRef', true],
  ['data: Forbidden: field is immutable when `immutable` is set', true],
  ['[spec.a: Invalid value: 1: field is immutable, spec.b: Invalid value: 2: field is immutable]', true],
  [
    '[spec.template.spec.containers[0].image: Required value, spec.template: Invalid value: {}: field is immutable]',
    false,
  ],
  ['spec.replicas: Invalid value: -1: must be greater than or equal to 0', false],
  ['metadata.labels: Invalid value: "this field is immutable": a valid label must be shorter', false],
  ['', false],
])('only a complaint of change alone allows recreating: %s', (complaint, expected) => {
  expect(isImmutableFieldError(`Thing "web" is invalid: ${complaint}`)).toBe(expected);
});

test.each<[string, Record<string, string>, Record<string, string>, string | undefined]>([
  ['Job', REPLACE, {}, undefined],
  ['Job', {}, REPLACE, 'To recreate it, annotate it with towline.dev/replace: "true".'],
  ['Job', REPLACE, { [PRUNE]: 'false' }, 'It is not recreated, because it is marked towline.dev/prune: "false".'],
  [
    'Job',
    { ...REPLACE, [PRUNE]: 'false' },
    {},
    'It is not recreated, because it is marked towline.dev/prune: "false".',
  ],
  ['PersistentVolumeClaim', REPLACE, {}, 'It is not recreated, because it holds data.'],
  ['PersistentVolumeClaim', REPLACE, { [PRUNE]: 'true' }, 'It is not recreated, because it holds data.'],
  ['PersistentVolumeClaim', { ...REPLACE, [PRUNE]: 'true' }, {}, undefined],
  ['CustomResourceDefinition', REPLACE, {}, 'It is not recreated, because that would delete what it holds.'],
])('recreating a %s rendered with %o and live with %o', (kind, rendered, live, obstacle) => {
  expect(replaceObstacle(annotated(kind, rendered), annotated(kind, live))).toBe(obstacle);
});
