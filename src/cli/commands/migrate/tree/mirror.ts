import type { AppName } from '../../../../api/app.ts';
import { listAt, valueAt } from '../../../../api/json.ts';
import { toYaml } from '../../../../api/yaml.ts';
import { NOTHING, type Placed } from './estimate.ts';
import type { Member } from './member.ts';
import { DELETE_PATCH, targetOf } from './owners.ts';
import { HASH_SUFFIX } from './placement.ts';

const MARK = 'towline.dev/copy';
/** The fields that decide what an App renders, and when. */
const KEPT = ['defaultNamespace', 'syncPeriod', 'paused', 'approval', 'fetch', 'values', 'valuesFrom', 'template'];

/** An App that deploys a Secret, a ConfigMap or an ExternalSecret, and that object. */
export interface Producer {
  member: Member;
  object: Placed;
}

/** An App that renders what the producer does, and deploys only that one object, as `to`. */
export function mirrorOf(producer: Member, { manifest }: Placed, to: AppName): Member {
  const { app } = producer;
  const target = targetOf(manifest);
  // With this pattern, the copy follows a generated object to its next name.
  target.name = target.name.replace(HASH_SUFFIX, '-[a-z0-9]{10}');
  const moves = [
    { op: 'add', path: '/metadata/name', value: to.name },
    { op: 'add', path: '/metadata/namespace', value: to.namespace },
    ...(valueAt(manifest, 'spec', 'target', 'name') ? [{ op: 'add', path: '/spec/target/name', value: to.name }] : []),
  ];
  const mark = { apiVersion: 'v1', kind: 'Any', metadata: { name: 'any', labels: { [MARK]: 'true' } } };
  const overlays = [
    ...listAt(app.spec, 'overlays'),
    { target, patch: toYaml(mark) },
    { target: { labelSelector: `!${MARK}` }, patch: DELETE_PATCH },
    { target: { labelSelector: MARK }, patch: toYaml(moves) },
  ];
  const spec = { ...Object.fromEntries(KEPT.map((key) => [key, app.spec[key]])), overlays };
  const copy = { manifest: { ...manifest, metadata: to }, namespace: to.namespace };
  return {
    ...producer,
    app: { ...to, needs: app.needs, spec: { ...spec, defaultNamespace: app.spec.defaultNamespace ?? producer.home } },
    estimate: { ...NOTHING, objects: [copy] },
    needsAccount: true,
  };
}
