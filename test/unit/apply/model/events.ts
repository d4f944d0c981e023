import fc from 'fast-check';
import { appKey } from '../../../../src/api/app.ts';
import { ANNOTATION, type Owner } from '../../../../src/api/marks.ts';
import type { KubeObject } from '../../../../src/api/object.ts';
import { BLOG, object, SHOP } from '../objects.ts';
import { containersOf, keyOf } from './cluster.ts';

export const OWNERS = [SHOP, BLOG];

/** Few, so that the Apps and everyone else keep meeting. The namespace `team` is always there. */
const POOL = [
  object('Namespace', { name: 'extra' }),
  object('CustomResourceDefinition'),
  object('PersistentVolume'),
  object('ConfigMap'),
  object('Secret'),
  object('ConfigMap', { name: 'web-child' }),
  ...['ConfigMap', 'PersistentVolumeClaim', 'Widget'].map((kind) => object(kind, { namespace: 'extra' })),
];

export type Event =
  /** Starts a run of the App, in place of the one under way. Without manifests, of its last good render. */
  | { type: 'commit'; owner: Owner; manifests?: KubeObject[] }
  /** The run goes on for some requests. The last may fail; or the agent is killed after it. */
  | { type: 'work'; owner: Owner; requests: number; end: 'pause' | 'fail' | 'crash' }
  | { type: 'create'; target: KubeObject; maker: 'person' | 'rival' }
  /** A controller gives a child the labels and annotations of the target. */
  | { type: 'copy'; target: KubeObject; change: 'name' | 'kind' | 'namespace'; controlled: boolean }
  | { type: 'keep' | 'delete'; target: KubeObject }
  | { type: 'collect' | 'backup' | 'restore' };

const rarely = <T>(value: fc.Arbitrary<T>): fc.Arbitrary<T | undefined> =>
  fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: value });

function manifestOf(owner: Owner, base: KubeObject): fc.Arbitrary<KubeObject> {
  const marks = fc.record({
    [ANNOTATION.prune]: rarely(fc.constantFrom('true', 'false')),
    [ANNOTATION.takeFrom]: fc.constantFrom(undefined, appKey(owner === SHOP ? BLOG : SHOP)),
    [ANNOTATION.wave]: rarely(fc.constant(base.metadata.namespace && '1')),
  });
  return fc.tuple(marks, fc.nat(2), fc.constantFrom('v1', 'v2')).map(([chosen, content, version]) => ({
    ...base,
    apiVersion: base.kind === 'Widget' ? `example.com/${version}` : base.apiVersion,
    metadata: { ...base.metadata, annotations: JSON.parse(JSON.stringify(chosen)) as Record<string, string> },
    spec: { content },
  }));
}

/** Most commits bring the Namespace and the CRD that their objects need, or few would ever be applied in full. */
function commitOf(owner: Owner): fc.Arbitrary<Event> {
  const all = fc.tuple(...POOL.map((base) => manifestOf(owner, base)));
  return fc.tuple(all, fc.subarray(POOL), rarely(fc.constant('careless'))).map(([manifests, chosen, careless]) => {
    const keys = new Set([...chosen.map(keyOf), ...(careless ? [] : chosen.flatMap(containersOf))]);
    return { type: 'commit', owner, manifests: manifests.filter((manifest) => keys.has(keyOf(manifest))).reverse() };
  });
}

const owner = fc.constantFrom(...OWNERS);
const target = fc.constantFrom(...POOL);
const weighted = (weight: number, arbitrary: fc.Arbitrary<Event>): fc.WeightedArbitrary<Event> => ({
  weight,
  arbitrary,
});

export const event: fc.Arbitrary<Event> = fc.oneof(
  ...OWNERS.map((each) => weighted(4, commitOf(each))),
  weighted(2, fc.record({ type: fc.constant('commit'), owner })),
  weighted(
    16,
    fc.record({
      type: fc.constant('work'),
      owner,
      requests: fc.constantFrom(1, 2, 3, 5, 8, 30),
      end: fc.constantFrom('pause', 'pause', 'fail', 'crash'),
    }),
  ),
  weighted(1, fc.record({ type: fc.constant('create'), target, maker: fc.constantFrom('person', 'rival') })),
  weighted(
    6,
    fc.record({
      type: fc.constant('copy'),
      target,
      change: fc.constantFrom('name', 'kind', 'namespace'),
      controlled: fc.boolean(),
    }),
  ),
  weighted(2, fc.record({ type: fc.constantFrom('keep', 'delete'), target })),
  weighted(2, fc.record({ type: fc.constantFrom('collect', 'backup', 'restore') })),
);
