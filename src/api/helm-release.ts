import { z } from 'zod';
import { annotationOf } from './marks.ts';
import type { KubeObject } from './object.ts';

const NAME = /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/;

const releaseName = z.object({
  name: z.string().describe('The name of the release.'),
  namespace: z.string().describe('The namespace of the release.'),
});

export const helmReleaseStatus = releaseName.extend({
  record: z
    .enum(['Active', 'Retired', 'NotFound'])
    .describe("Whether Helm can still act on the release. Never uninstall it while Helm's record is Active."),
  message: z.string().describe('Why the record is still active, or where it is now.'),
});

/** A Helm release that an App has adopted objects of. Adopting removes Helm's marks, so the App's record holds this. */
export const adoptedRelease = releaseName.extend({
  /** The HelmRelease that Flux's labels named. */
  flux: releaseName.optional(),
  /** Where Helm's record is, once that is known. */
  storageNamespace: z.string().optional(),
  /** Set once nothing is left to do. */
  outcome: z.enum(['Retired', 'NotFound']).optional(),
});

export type ReleaseName = z.output<typeof releaseName>;
export type HelmReleaseStatus = z.output<typeof helmReleaseStatus>;
export type AdoptedRelease = z.output<typeof adoptedRelease>;

/** The release that Helm's marks on a live object name. */
export function helmReleaseOf(live: KubeObject): AdoptedRelease | undefined {
  const { labels = {}, namespace } = live.metadata;
  const release = validName(
    annotationOf(live, 'meta.helm.sh/release-name'),
    annotationOf(live, 'meta.helm.sh/release-namespace') ?? namespace,
  );
  const flux = validName(labels['helm.toolkit.fluxcd.io/name'], labels['helm.toolkit.fluxcd.io/namespace']);
  return release && { ...release, ...(flux && { flux }) };
}

export function releaseKey({ namespace, name }: ReleaseName): string {
  return `${namespace}/${name}`;
}

/** Both names go into label selectors and paths. */
function validName(name = '', namespace = ''): ReleaseName | undefined {
  return NAME.test(name) && NAME.test(namespace) ? { name, namespace } : undefined;
}
