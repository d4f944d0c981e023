import type { FileOutput } from './manifests/output.ts';
import type { RenderRequest } from './request.ts';
import type { Tools } from './tools/tools.ts';
import type { Trace } from './trace.ts';
import type { Workers } from './worker/workers.ts';
import type { Workspace } from './workspace.ts';

export interface StepContext {
  request: RenderRequest;
  workspace: Workspace;
  workers: Workers;
  tools: Tools;
  trace: Trace;
  /** Charts are to run with stubs in place of their random functions. */
  stubsRandom: boolean;
}

/** An engine, set up with the files and options that it is to work on. */
export interface Step {
  takesValues: boolean;
  /** Gives what is to be deployed so far, which takes the place of `previous`. */
  run(context: StepContext, previous: readonly FileOutput[]): Promise<FileOutput[]>;
}
