import type { Answer, Generated } from '../../api/generated.ts';
import type { GeneratorKind, GeneratorSpec } from '../../api/spec/generators.ts';
import type { GeneratorEntry } from '../../api/spec/origins.ts';
import { digestInSlices } from '../../host/json-slices.ts';
import { locate } from '../problem.ts';
import type { SourceContext } from '../source.ts';
import type { Polled } from '../subscriptions.ts';
import { openClusters } from './clusters.ts';
import { openFiles } from './files.ts';
import { openFolders } from './folders.ts';
import type { Generator, GeneratorInputs } from './generator.ts';
import { openImageTag } from './image-tag.ts';
import { openPullRequests } from './pull-requests.ts';

/** Opens each kind of generator, or throws a Failure for a spec that cannot be used. */
const KINDS: { [K in GeneratorKind]: (spec: GeneratorSpec<K>, context: SourceContext) => Generator } = {
  folders: openFolders,
  files: openFiles,
  clusters: openClusters,
  pullRequests: openPullRequests,
  imageTag: openImageTag,
};

/** A generator, with the field of the App that its answers and its errors belong to. */
export class GeneratorOfApp implements Polled {
  private readonly generator: Generator;
  private last: { answer: Answer; generated: Generated } | undefined;

  constructor(
    private readonly entry: GeneratorEntry,
    context: SourceContext,
  ) {
    try {
      this.generator = KINDS[entry.kind](entry.spec as never, context);
    } catch (error) {
      throw locate(error, entry.field);
    }
  }

  async generate(inputs: GeneratorInputs): Promise<Generated> {
    const { kind, field, spec } = this.entry;
    try {
      const answer = await this.generator.answer(inputs);
      if (this.last?.answer !== answer) {
        const digest = await digestInSlices([answer.value]);
        this.last = { answer, generated: { ...answer, kind, field, targetPath: spec.targetPath, digest } };
      }
      return this.last.generated;
    } catch (error) {
      inputs.signal.throwIfAborted();
      throw locate(error, field);
    }
  }

  async poll(): Promise<void> {
    await this.generator.poll?.();
  }

  close(): void {
    this.generator.close?.();
  }
}
