import { Failure } from '../api/failure.ts';
import { valueAt } from '../api/json.ts';
import { differences, templateDigestOf } from './differences.ts';
import { renderKey } from './key.ts';
import { Output, type FileOutput } from './manifests/output.ts';
import { planSteps } from './plan.ts';
import type { Rendered, RenderRequest } from './request.ts';
import { Tools, type ToolSettings } from './tools/tools.ts';
import { Trace } from './trace.ts';
import { leavesOf } from './values/secret-texts.ts';
import { Workers } from './worker/workers.ts';
import { Workspace } from './workspace.ts';

export { renderKey } from './key.ts';
export type { Rendered, RenderRequest } from './request.ts';
export { needsClusterFacts } from './values/downward.ts';
export { secretTextsOf } from './values/secret-texts.ts';

/** Turns fetched files and values into objects. One serves all Apps. */
export class Renderer {
  private readonly workers = new Workers();
  private readonly tools: Tools;

  constructor(settings: ToolSettings) {
    this.tools = new Tools(settings);
  }

  async render(request: RenderRequest, trace = new Trace()): Promise<Rendered> {
    const rendered = await this.runSteps(request, trace);
    if (trace.randomCalls.size === 0) return rendered;
    // With stubs for the random functions, a field changes only if its real inputs do. Some charts refuse the stubs.
    const stubbed = await this.runSteps(request, trace, true).catch((error: unknown) => {
      if (error instanceof Failure && error.details.terminal) return undefined;
      throw error;
    });
    // A stub in a value that no template runs shows in the output, which would pass for a random field.
    const second =
      stubbed === undefined || trace.randomCalls.has('data') ? await this.runSteps(request, trace) : stubbed;
    const varying = differences(rendered.objects, second.objects);
    const key = stubbed === undefined ? await renderKey(request) : undefined;
    const templateDigest = templateDigestOf(
      varying,
      ({ index, path }) => key ?? valueAt(stubbed?.objects[index]?.manifest, ...path),
    );
    return { ...rendered, varying, templateDigest };
  }

  close(): Promise<void> {
    return this.workers.close();
  }

  private async runSteps(request: RenderRequest, trace: Trace, stubsRandom = false): Promise<Rendered> {
    const sources = request.sources.map((source, index) => ({ ...source, tree: trace.watch(source, index) }));
    const workspace = await Workspace.open(sources, request.signal);
    const context = { request, workspace, trace, stubsRandom, workers: this.workers, tools: this.tools };
    let output = new Output();
    try {
      for await (const step of planSteps(request, workspace)) {
        const files: FileOutput[] = await step.run(context, output.files);
        output = new Output();
        for (const file of files) output.add(file);
      }
    } catch (error) {
      await noteSecretsOf(output, trace);
      throw error;
    } finally {
      trace.releaseDownloads();
    }
    return output.unpack();
  }
}

/** A tool that fails may quote the objects that it was given. */
async function noteSecretsOf(output: Output, trace: Trace): Promise<void> {
  for (const { manifest } of (await output.unpack()).objects) {
    if (manifest.kind !== 'Secret') continue;
    for (const text of leavesOf([valueAt(manifest, 'data'), valueAt(manifest, 'stringData')])) {
      trace.secretTexts.add(text);
    }
  }
}
