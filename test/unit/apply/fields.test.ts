import fc from 'fast-check';
import { expect, test } from 'vitest';
import { valueAt } from '../../../src/api/json.ts';
import type { KubeObject, ManagedFieldsEntry } from '../../../src/api/object.ts';
import { handAddedFields, withHandEditsTakenOver } from '../../../src/apply/fields/hand-edits.ts';
import { parsePointer, withValueAt } from '../../../src/apply/fields/path.ts';
import { unmanagedPaths, REPLICAS, scalerOf, withUnmanagedFields } from '../../../src/apply/fields/unmanaged.ts';
import { entry, managed } from './managed.ts';
import { annotated, BLOG, object, ownedBy, SEEDED, SHOP } from './objects.ts';

const deployment = (spec: object): KubeObject => object('Deployment', {}, { spec });

/** A live object with one field, which `manager` set. */
function withField(kind: string, field: string, manager: string, more?: ManagedFieldsEntry): KubeObject {
  const content = field.split('>').reduceRight<unknown>((value, key) => ({ [key]: value }), 'set');
  return managed({ ...object(kind), ...(content as object) }, entry(manager, [field], more));
}

test('a pointer leads to the value that was put there, whatever its keys', () => {
  fc.assert(
    fc.property(fc.array(fc.stringMatching(/^[a/~01]{0,4}$/), { minLength: 1, maxLength: 4 }), (keys) => {
      const path = parsePointer(keys.map((key) => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`).join(''));
      const root = keys.reduceRight<unknown>((value, key) => ({ [key]: value }), 'old');
      const values = [withValueAt(root, path, 'new'), withValueAt(root, path, undefined), root];
      expect(values.map((value) => valueAt(value, ...keys))).toEqual(['new', undefined, 'old']);
    }),
    SEEDED,
  );
});

test.each(['kubectl', 'kubectl-edit', 'kubectl-client-side-apply', 'before-first-apply'])(
  'a field of %s is taken over, so that the next apply removes it',
  (manager) => {
    const live = withField('ConfigMap', 'data>extra', manager);
    expect(handAddedFields(live, [])).toEqual([{ path: ['data', 'extra'], managers: [manager] }]);
    expect(withHandEditsTakenOver(live, [])).toEqual([entry('towline', ['data>extra'])]);
  },
);

test.each<[string, string, string, ManagedFieldsEntry?]>([
  ['ConfigMap', 'data>extra', 'operator'],
  ['Deployment', 'spec>replicas', 'kubectl', { subresource: 'scale' }],
  ['Deployment', 'spec>template>metadata>annotations>kubectl.kubernetes.io/restartedAt', 'kubectl-rollout'],
  ['ConfigMap', 'metadata>annotations>towline.dev/prune', 'kubectl-annotate'],
  ['ConfigMap', 'metadata>finalizers', 'kubectl-patch'],
  ['PersistentVolumeClaim', 'spec>volumeName', 'kubectl-create'],
  ['PersistentVolume', 'spec>claimRef', 'kubectl-create'],
  ['Job', 'spec>template>metadata>labels>batch.kubernetes.io/controller-uid', 'kubectl-create'],
  ['App', 'metadata>annotations>towline.dev/record', 'kubectl-create'],
])('on a %s, %s stays when %s set it', (kind, field, manager, more) => {
  const live = withField(kind, field, manager, more);
  expect([handAddedFields(live, []), withHandEditsTakenOver(live, [])]).toEqual([[], undefined]);
});

test("taking over splits kubectl's entry, and loses nobody's field", () => {
  const others = [entry('operator', ['spec>c']), entry('kubectl', ['spec>old'], { apiVersion: 'v0' })];
  const entries = [entry('kubectl-edit', ['spec>b', 'spec>replicas']), entry('towline', ['spec>a']), ...others];
  expect(
    withHandEditsTakenOver(managed(deployment({ a: 1, b: 1, c: 1, replicas: 1 }), ...entries), [REPLICAS]),
  ).toEqual([entry('towline', ['spec>a', 'spec>b']), entry('kubectl-edit', ['spec>replicas']), ...others]);
});

test('only a controller that scales is a scaler', () => {
  const scaledBy = (manager: string, subresource?: string): string | undefined =>
    scalerOf(withField('Deployment', 'spec>replicas', manager, { subresource }));
  expect([scaledBy('keda', 'scale'), scaledBy('kubectl', 'scale'), scaledBy('keda')]).toEqual([
    'keda',
    undefined,
    undefined,
  ]);
});

test('replicas that leave the manifest keep their value, until an autoscaler holds them', () => {
  const applied = (manager: string): unknown => {
    const live = managed(deployment({ replicas: 5 }), entry(manager, ['spec>replicas']));
    return withUnmanagedFields(deployment({}), live, unmanagedPaths(deployment({}), live, [], false)).spec;
  };
  expect([applied('towline'), applied('keda')]).toEqual([{ replicas: 5 }, {}]);
});

const PRUNE = ['metadata', 'annotations', 'towline.dev/prune'];
const marked = (value: string, manager = 'towline'): KubeObject =>
  managed(annotated('Secret', { 'towline.dev/prune': value }), entry(manager, [PRUNE.join('>')]));

test.each<[string, KubeObject, KubeObject, boolean, unknown[]]>([
  ['nothing', deployment({ replicas: 2 }), deployment({}), false, []],
  ['scaled replicas', deployment({ replicas: 2 }), deployment({}), true, [REPLICAS]],
  [
    'what the command line set',
    object('App'),
    withField('App', 'spec>paused', 'towline-cli'),
    false,
    [['spec', 'paused']],
  ],
  [
    'aggregated rules',
    object('ClusterRole', {}, { aggregationRule: {}, rules: [] }),
    object('ClusterRole'),
    false,
    [['rules']],
  ],
  ['a prune mark turned off by hand', marked('true'), marked('false', 'kubectl-annotate'), false, [PRUNE]],
  ['no prune mark turned on by hand', marked('false'), marked('true', 'kubectl-annotate'), false, []],
  ['no prune mark that a commit turns on', marked('true'), marked('false'), false, []],
])('unmanaged fields: %s', (_, manifest, live, scaled, paths) =>
  expect(unmanagedPaths(manifest, live, [], scaled)).toEqual(paths),
);

test('an unmanaged field inside an atomic list is repeated with its live value', () => {
  const live = managed(deployment({ list: [{ a: 2, b: 2 }] }), entry('operator', ['spec>list']));
  const applied = withUnmanagedFields(deployment({ list: [{ a: 1, b: 1 }] }), live, [parsePointer('/spec/list/0/a')]);
  expect(applied.spec).toEqual({ list: [{ a: 2, b: 1 }] });
});

test.each(['/metadata', '/metadata/labels', '/metadata/annotations', '/metadata/labels/towline.dev~1app'])(
  "ignoring %s does not cost the owner's marks",
  (pointer) => {
    const manifest = ownedBy(SHOP, object('Secret'));
    const taken = managed(
      ownedBy(BLOG, manifest),
      entry('towline', ['metadata>labels>towline.dev/app', 'metadata>annotations>towline.dev/identity']),
    );
    for (const live of [object('Secret'), taken]) {
      expect(withUnmanagedFields(manifest, live, [parsePointer(pointer)])).toMatchObject(manifest);
    }
  },
);
