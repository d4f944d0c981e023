// Every release of a chart brings the same `crds/`, and a cluster can hold only one copy. One App owns it. The others
// use it as it is, and mark it so that its owner does not delete it. Only a copy that adds and takes nothing away
// changes the owner, so two Apps cannot pass a CRD back and forth.
import { isMap, listAt, textAt, valueAt, type JsonMap } from '../api/json.ts';
import { ANNOTATION, annotationOf, provenOwnerOf } from '../api/marks.ts';
import type { KubeObject } from '../api/object.ts';
import type { Claim } from './ownership.ts';
import type { Desired } from './plan/desired.ts';

const KEEPS_UNKNOWN = 'x-kubernetes-preserve-unknown-fields';

/** The App uses the live object, and does not apply its own copy. `isBehind`: the live one lacks something of that copy. */
export interface Share {
  verdict: 'share';
  isBehind: boolean;
}

export function isSharedCrd(object: KubeObject): boolean {
  return annotationOf(object, ANNOTATION.sharedCrd) !== undefined;
}

/** What a claim becomes for an object from a chart's `crds/`. For any other object it stays as it is. */
export function claimWithSharing(
  claim: Claim,
  { isChartCrd, manifest, digest }: Pick<Desired, 'isChartCrd' | 'manifest' | 'digest'>,
  live: KubeObject,
  isDeploying: boolean,
): Claim | Share {
  if (!isChartCrd || live.metadata.deletionTimestamp !== undefined) return claim;
  const isOfOther = claim.verdict === 'yield' || (claim.verdict === 'refuse' && claim.reason === 'OwnedByOtherApp');
  const isFree = claim.verdict === 'adopt' || (claim.verdict === 'take' && claim.isMove);
  const isChanged = claim.verdict === 'own' && annotationOf(live, ANNOTATION.digest) !== digest;
  if (!isOfOther && !(isSharedCrd(live) && (isFree || isChanged))) return claim;

  const { adds, lacks, lacksStored } = compare(manifest, live);
  const share: Share = { verdict: 'share', isBehind: adds };
  if (lacksStored) return share;
  if (!isOfOther) return lacks && !(adds && isDeploying) ? share : claim;
  // An App that deploys the CRD on purpose, from its own files or with take-from, keeps it.
  const isOfChart = annotationOf(live, ANNOTATION.chartCrd) && !annotationOf(live, ANNOTATION.takeFrom);
  const from = provenOwnerOf(live)?.replace(/@remote$/, '');
  return isOfChart && from && isDeploying && adds && !lacks ? { verdict: 'take', from } : share;
}

export function describeShare({ isBehind }: Share): string {
  const behind = ", although this App's copy has versions or fields that it lacks";
  return `it is shared with another App, and is used as it is${isBehind ? behind : ''}`;
}

/** What a copy has and lacks, beside the live CRD. The API server refuses one without a version that objects are stored in. */
function compare(copy: KubeObject, live: KubeObject): Record<'adds' | 'lacks' | 'lacksStored', boolean> {
  const [own, served] = [schemaOf(copy), schemaOf(live)];
  const versions = new Set<unknown>(listAt(copy, 'spec', 'versions').map((version) => textAt(version, 'name')));
  return {
    adds: !covers(served, own),
    lacks: !covers(own, served),
    lacksStored: listAt(live, 'status', 'storedVersions').some((version) => !versions.has(version)),
  };
}

/** The served versions, as the fields of one schema. */
function schemaOf(crd: KubeObject): JsonMap {
  const served = listAt(crd, 'spec', 'versions').filter((version) => valueAt(version, 'served') === true);
  const entries = served.map((version) => [textAt(version, 'name'), valueAt(version, 'schema', 'openAPIV3Schema')]);
  return { properties: Object.fromEntries(entries) };
}

/** Whether a schema keeps every field that `other` keeps. */
function covers(schema: unknown, other: unknown): boolean {
  if (!isMap(other)) return true;
  const own = isMap(schema) ? schema : {};
  if (other[KEEPS_UNKNOWN] === true && own[KEEPS_UNKNOWN] !== true) return false;
  const fields = isMap(own.properties) ? own.properties : {};
  return (
    ['items', 'additionalProperties'].every((key) => !other[key] || (own[key] && covers(own[key], other[key]))) &&
    Object.entries(isMap(other.properties) ? other.properties : {}).every(
      ([name, inner]) => Object.hasOwn(fields, name) && covers(fields[name], inner),
    )
  );
}
