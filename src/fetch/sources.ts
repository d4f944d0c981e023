import type { SourceSpec } from '../api/spec/sources.ts';
import { openGit } from './git/sources.ts';
import { openHelmChart } from './helm/sources.ts';
import { openHttp } from './http.ts';
import { openImage } from './image/sources.ts';
import { openInline } from './inline.ts';
import { invalid, locate } from './problem.ts';
import type { FetchedRevision, Source, SourceContext } from './source.ts';
import type { Polled } from './subscriptions.ts';

/** Opens each kind of source, or throws a Failure for a spec that cannot be used. */
const KINDS = { git: openGit, inline: openInline, http: openHttp, image: openImage, helmChart: openHelmChart };
const KIND_NAMES = Object.keys(KINDS) as (keyof typeof KINDS)[];

/** A source, with the field of the App that its errors belong to. */
export class SourceOfApp implements Polled {
  private readonly source: Source;

  constructor(
    spec: SourceSpec,
    private readonly field: string,
    private readonly mount: string,
    context: SourceContext,
  ) {
    const kind = kindOf(spec);
    try {
      if (!kind) throw invalid('InvalidSource', 'no kind of source is set', `Set one of ${KIND_NAMES.join(', ')}.`);
      this.source = KINDS[kind](spec[kind] as never, context);
    } catch (error) {
      throw locate(error, field);
    }
  }

  async fetch(signal: AbortSignal): Promise<FetchedRevision> {
    try {
      return { ...(await this.source.fetch(signal)), mount: this.mount };
    } catch (error) {
      signal.throwIfAborted();
      throw locate(error, this.field);
    }
  }

  poll(): Promise<void> {
    return this.source.poll();
  }

  close(): void {
    this.source.close();
  }
}

/** As in `spec.fetch[0].git`. */
export function fieldOf(spec: SourceSpec, index: number): string {
  return [`spec.fetch[${index}]`, kindOf(spec)].filter(Boolean).join('.');
}

function kindOf(spec: SourceSpec): keyof typeof KINDS | undefined {
  return KIND_NAMES.find((name) => spec[name] !== undefined);
}
