import { appKey } from '../api/app.ts';
import type { JsonMap } from '../api/json.ts';
import {
  ANNOTATION,
  annotationOf,
  LABEL,
  OWNER_ANNOTATIONS,
  ownerKey,
  provenOwnerOf,
  type Owner,
  withAnnotation,
} from '../api/marks.ts';
import type { KubeObject } from '../api/object.ts';
import type { ApplyOptions } from '../api/spec/deploy.ts';
import { otherDeployerOf } from './other-tools.ts';

type ClaimOptions = Pick<ApplyOptions, 'adopt' | 'confine'>;

/** What an App may do with a live object that it renders. */
export type Claim =
  | { verdict: 'own' }
  | { verdict: 'adopt'; from?: string }
  /** `isMove`: from a sibling, which no longer renders it. */
  | { verdict: 'take'; from: string; isMove?: true }
  /** Another App took it over from this one. */
  | { verdict: 'yield' }
  | { verdict: 'refuse'; reason: string; cause: string; hint: string };

const CONFINED: Claim = {
  verdict: 'refuse',
  reason: 'AlreadyExists',
  cause: 'it exists, and a confined App takes over nothing',
  hint: 'Delete it, or choose another name.',
};

export function claimOf(owner: Owner, manifest: KubeObject, live: KubeObject, options: ClaimOptions): Claim {
  const claim = unconfinedClaimOf(owner, manifest, live, options.adopt);
  return options.confine === undefined || claim.verdict === 'own' || claim.verdict === 'yield' ? claim : CONFINED;
}

function unconfinedClaimOf(owner: Owner, manifest: KubeObject, live: KubeObject, adopt: boolean): Claim {
  const holder = provenOwnerOf(live);
  if (holder === ownerKey(owner)) return { verdict: 'own' };
  if (holder !== undefined) return claimAgainstApp(owner, holder, manifest, live);

  const controller = live.metadata.ownerReferences?.find((reference) => reference.controller);
  if (controller !== undefined) {
    return {
      verdict: 'refuse',
      reason: 'OwnedByController',
      cause: `it exists and is controlled by ${controller.kind} ${controller.name}`,
      hint: 'Remove it from the source, or give it another name.',
    };
  }
  const deployer = otherDeployerOf(live);
  if (deployer === undefined || adopt) return { verdict: 'adopt', from: deployer };
  return {
    verdict: 'refuse',
    reason: 'OwnedByOtherDeployer',
    cause: `it exists and is managed by ${deployer}`,
    hint: `Stop ${deployer} from managing it, then set deploy[0].apply.adopt to true.`,
  };
}

function claimAgainstApp(owner: Owner, holderKey: string, manifest: KubeObject, live: KubeObject): Claim {
  const holder = holderKey.replace(/@remote$/, '');
  const elsewhere = (holder !== holderKey) !== owner.remote ? ' of another cluster' : '';
  const self = appKey(owner);
  // Without this check, two Apps that each take from the other would pass the object back and forth forever.
  const holderStillTakes = annotationOf(live, ANNOTATION.takeFrom) === self;
  if (annotationOf(manifest, ANNOTATION.takeFrom) === holder && !holderStillTakes) {
    return { verdict: 'take', from: holder };
  }
  if (holderStillTakes || annotationOf(live, ANNOTATION.takenFrom) === self) return { verdict: 'yield' };
  return {
    verdict: 'refuse',
    reason: 'OwnedByOtherApp',
    cause: `it belongs to the App ${holder}${elsewhere}`,
    hint: `Remove it here, or to move it here, annotate it with ${ANNOTATION.takeFrom}: ${holder} before it leaves that App.`,
  };
}

/** Whether an object is the App's, or another App has taken it over from this one. */
export function isOrWasOf(owner: Owner, object: KubeObject): boolean {
  const holder = provenOwnerOf(object);
  return (
    holder !== undefined && (holder === ownerKey(owner) || annotationOf(object, ANNOTATION.takenFrom) === appKey(owner))
  );
}

/** Adds the annotations that record an adoption or takeover. Each apply must repeat them, or it would remove them. */
export function withClaimMarks(manifest: KubeObject, claim: Claim, live: KubeObject): KubeObject {
  const annotations = { ...manifest.metadata.annotations };
  if (claim.verdict === 'adopt' || annotationOf(live, ANNOTATION.adopted) !== undefined) {
    annotations[ANNOTATION.adopted] = 'true';
  }
  const previousOwner =
    claim.verdict === 'own' ? annotationOf(live, ANNOTATION.takenFrom) : claim.verdict === 'take' && claim.from;
  if (previousOwner) annotations[ANNOTATION.takenFrom] = previousOwner;
  return { ...manifest, metadata: { ...manifest.metadata, annotations } };
}

/** The origin is no part of a manifest's digest, so that an object which lacks it is not written for that alone. */
export function withOrigin(manifest: KubeObject, { origin }: Owner): KubeObject {
  return origin === undefined ? manifest : withAnnotation(manifest, ANNOTATION.origin, origin);
}

/** A merge patch that removes the App's ownership marks. It fails if the object has changed. */
export function disownPatchOf({ metadata }: KubeObject): JsonMap {
  const { uid, resourceVersion } = metadata;
  const without = (names: readonly string[]): JsonMap => Object.fromEntries(names.map((name) => [name, null]));
  const labels = without([LABEL.app, LABEL.appNamespace]);
  return { metadata: { uid, resourceVersion, labels, annotations: without(OWNER_ANNOTATIONS) } };
}
