import type { Failure } from '../../api/failure.ts';
import type { FetchedSource } from '../../api/files.ts';
import type { Answer } from '../../api/generated.ts';
import type { ObjectMeta } from '../../api/object.ts';
import type { AppSpec } from '../../api/spec/app.ts';
import { generatorsOf, type GeneratorEntry } from '../../api/spec/origins.ts';
import type { Polled } from '../subscriptions.ts';

/** What the caller has read for the generators, since `fetch/` never reads the cluster. */
export interface GeneratorInputs {
  /** The App's first git source, if it has one. */
  repository: FetchedSource | undefined;
  /** The metadata of the Secrets beside the App that have the label `towline.dev/cluster`, or why it is unknown. */
  clusterSecrets: readonly ObjectMeta[] | Failure;
  signal: AbortSignal;
}

/** One entry of one App's `valuesFrom`. One that asks no host has neither `poll` nor `close`. */
export interface Generator extends Partial<Polled> {
  /**
   * A look-up that fails or is incomplete throws a Failure, and never gives a shorter list. While nothing has changed,
   * this does no I/O and returns the same object, since each run of the App calls it.
   */
  answer(inputs: GeneratorInputs): Promise<Answer>;
}

/** The part of a request for an App's generators that follows from its spec and its fetched sources. */
export function generatorRequestOf(
  spec: AppSpec,
  sources: readonly FetchedSource[],
): Pick<GeneratorInputs, 'repository'> & { generators: GeneratorEntry[] } {
  return { generators: generatorsOf(spec), repository: sources[spec.fetch.findIndex(({ git }) => git)] };
}
