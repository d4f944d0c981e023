import { z } from 'zod';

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

export function releaseKey({ namespace, name }: ReleaseName): string {
  return `${namespace}/${name}`;
}
