import type { AppName } from '../../../../api/app.ts';
import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import { kindKeyOf } from '../../../../api/object.ts';
import { toYaml } from '../../../../api/yaml.ts';
import { NOTHING, type Placed } from './estimate.ts';
import type { Member } from './member.ts';
import { DELETE_PATCH, targetOf } from './owners.ts';
import { HASH_SUFFIX } from './placement.ts';
import { usesOf } from './uses.ts';

const MARK = 'towline.dev/copy';
/** The fields that decide what an App renders, and when. */
const KEPT = ['syncPeriod', 'paused', 'approval', 'fetch', 'values', 'valuesFrom', 'releaseName', 'template'];

/** An App that deploys a Secret, a ConfigMap or an ExternalSecret, and that object. */
export interface Producer {
  member: Member;
  object: Placed;
}

/** The Secrets and ConfigMaps that can be deployed a second time, by `kind/namespace/name`. */
export function producersAmong(members: readonly Member[]): Map<string, Producer> {
  const producers = new Map<string, Producer>();
  for (const live of members) {
    // The source of an App with a named account may be a tenant's, which must get no rights among the other Apps.
    if (!live.needsAccount || live.estimate.releases.length > 0) continue;
    const member = { ...live, app: structuredClone(live.app) };
    const inputs = usesOf(member).map(({ kind, from }) => `${kind}/${from?.namespace}/${from?.name}`);
    for (const object of member.estimate.objects) {
      const key = keyOfWhatItMakes(object);
      // A mirror that read its own output would never start.
      if (key !== undefined && !inputs.includes(key)) producers.set(key, { member, object });
    }
  }
  return producers;
}

function keyOfWhatItMakes({ manifest, namespace }: Placed): string | undefined {
  const kind = kindKeyOf(manifest);
  const { name } = manifest.metadata;
  if (kind === 'Secret' || kind === 'ConfigMap') return `${kind}/${namespace}/${name}`;
  const store = textAt(manifest, 'spec', 'secretStoreRef', 'kind');
  if (kind !== 'ExternalSecret.external-secrets.io' || store !== 'ClusterSecretStore') return undefined;
  return `Secret/${namespace}/${textAt(manifest, 'spec', 'target', 'name') ?? name}`;
}

/** An App that renders what the producer does, and deploys only that one object, as `to`. */
export function mirrorOf({ member: producer, object: { manifest } }: Producer, to: AppName): Member {
  const app = structuredClone(producer.app);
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
