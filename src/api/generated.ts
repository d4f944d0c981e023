import type { GeneratorKind } from './spec/generators.ts';

/** What a generator has found. */
export interface Answer {
  /** What the templates see at `targetPath`. Its lists have a stable order. */
  value: unknown;
  /** What was looked for, for people, such as `apps/*, !apps/old`. It holds no credential. */
  query: string;
  /** One short line for each thing that was found, such as `apps/web`. */
  items: readonly string[];
  /** For an image: its repository, and its revision as `TAG@DIGEST` and, unless that is pinned, `SourceRevision.seen`. */
  image?: { repository: string; revision: string; seen?: number };
  /** The answer follows from the commit alone, so a change to it counts as a change to the App's files. */
  isFromCommit?: boolean;
}

/** The answer to one entry of an App's `valuesFrom`. */
export interface Generated extends Answer {
  kind: GeneratorKind;
  /** As in `spec.valuesFrom[0].folders`. */
  field: string;
  targetPath: string;
  /** The digest of `value`. */
  digest: string;
}

/** The images among the answers, each as `REPOSITORY:TAG@DIGEST`. Undefined if there is none. */
export function imagesOf(generated: readonly Generated[]): string[] | undefined {
  const images = generated.flatMap(({ image }) => (image ? `${image.repository}:${image.revision}` : []));
  return images.length > 0 ? images : undefined;
}
