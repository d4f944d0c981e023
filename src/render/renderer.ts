import { Failure } from '../api/failure.ts';
import { MemoryBudget } from '../host/memory/budget.ts';
import { ChartCrds } from './helm/crds.ts';
import { differences, fieldKey, templateDigestOf, valueOfField } from './differences.ts';
import { renderKey } from './key.ts';
import { refuseLfsPointers } from './lfs.ts';
import { Output } from './manifests/output.ts';
import { planSteps } from './plan.ts';
import { withReleaseNamespacesOf } from './release-namespace.ts';
import type { Rendered, RenderRequest } from './request.ts';
import { applySourcePatterns } from './source-patterns.ts';
import { DataKeyCache } from './sops/keys/cache.ts';
import { decryptOrRefuse } from './sops/objects.ts';
import { Tools, type ToolSettings } from './tools/tools.ts';
import { Trace, type RandomCallIn } from './trace.ts';
import { generatorFilesOf, withGeneratorFiles } from './values/generator-files.ts';
import { Workers } from './worker/workers.ts';
import { Workspace } from './workspace.ts';

export { renderKey } from './key.ts';
export type { Rendered, RenderRequest } from './request.ts';
export { needsClusterFacts } from './values/downward.ts';
export { secretTextsOf } from './values/secret-texts.ts';

/** Turns fetched files and values into objects. All Apps share one Renderer. */
export class Renderer {
  private readonly workers: Workers;
  private readonly tools: Tools;
  private readonly dataKeys = new DataKeyCache();

  constructor({ memory = new MemoryBudget(), ...settings }: ToolSettings & { memory?: MemoryBudget }) {
    this.workers = new Workers(memory);
    this.tools = new Tools(settings, memory);
  }

  async render(request: RenderRequest, trace = new Trace()): Promise<Rendered> {
    const rendered = await this.runSteps(request, trace);
    refuseLfsPointers(rendered.objects);
    if (trace.randomCalls.size === 0) return rendered;
    // Some charts fail on stubs.
    const withStubs = (stubs: RandomCallIn[]): Promise<Rendered | undefined> =>
      this.runSteps(request, trace, stubs).catch((error: unknown) => {
        if (error instanceof Failure && error.details.terminal) return undefined;
        throw error;
      });
    // With stubs for the random functions, a field changes only if its real inputs do.
    const stubbed = await withStubs(['template', 'data']);
    // A stub in a value that `tpl` never runs shows in the output, where it would pass for a random field.
    const second = stubbed && trace.randomCalls.has('data') ? await withStubs(['template']) : stubbed;
    const varying = await differences(rendered.objects, (second ?? (await this.runSteps(request, trace))).objects);
    for (const field of varying) trace.stubbedValues.set(fieldKey(field), stubbed && valueOfField(stubbed, field));
    return { ...rendered, varying, templateDigest: templateDigestOf(varying, stubbed ?? (await renderKey(request))) };
  }

  close(): Promise<void> {
    return this.workers.close();
  }

  private async runSteps(request: RenderRequest, trace: Trace, stubs: RandomCallIn[] = []): Promise<Rendered> {
    const sources = request.sources.map((source, index) => ({ ...source, tree: trace.watch(source, index) }));
    const workspace = await Workspace.open(sources, request.signal, generatorFilesOf(request));
    const { workers, tools, dataKeys } = this;
    const chartCrds = new ChartCrds();
    const context = { request, workspace, trace, stubs, workers, tools, dataKeys, decrypters: [], chartCrds };
    await applySourcePatterns(context);
    let output = new Output();
    try {
      for await (const step of planSteps(request, workspace)) {
        output = new Output(withReleaseNamespacesOf(output.files, await step.run(context, output.files)));
      }
    } catch (error) {
      // A tool that fails may quote the objects that it was given.
      trace.noteSecretsIn((await output.unpack()).objects);
      throw error;
    } finally {
      trace.releaseDownloads();
    }
    const rendered = await output.unpack();
    chartCrds.mark(rendered.objects);
    await decryptOrRefuse(rendered.objects, output.files, context);
    return withGeneratorFiles(rendered, workspace.generatorFiles);
  }
}
