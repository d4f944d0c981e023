import type { SourceFile } from '../api/files.ts';
import type { ChartCrds } from './helm/crds.ts';
import type { FileOutput } from './manifests/output.ts';
import type { RenderRequest } from './request.ts';
import type { DataKeyCache } from './sops/keys/cache.ts';
import type { Tools } from './tools/tools.ts';
import type { RandomCallIn, Trace } from './trace.ts';
import type { Workers } from './worker/workers.ts';
import type { Workspace } from './workspace.ts';

/** Undefined if the file is no SOPS file. `key` is the file's key, if it is a value of a Secret. */
export type Decrypter = (file: SourceFile, key?: string) => Promise<Uint8Array | undefined>;

export interface StepContext {
  request: RenderRequest;
  workspace: Workspace;
  workers: Workers;
  tools: Tools;
  dataKeys: DataKeyCache;
  /** One for each sops step that has run. */
  decrypters: Decrypter[];
  /** What the `crds/` of charts have given so far. */
  chartCrds: ChartCrds;
  trace: Trace;
  /** Where charts get stubs in place of their random functions. */
  stubs: readonly RandomCallIn[];
}

/** One step of `spec.template`, with its options. */
export interface Step {
  takesValues: boolean;
  /** Returns all objects so far. The result replaces `previous`. */
  run(context: StepContext, previous: readonly FileOutput[]): Promise<FileOutput[]>;
}

/** What one kind of step does. `field` is the step's place in the App, for messages. */
export type Engine<Spec> = (spec: Spec, field: string, ...run: Parameters<Step['run']>) => Promise<FileOutput[]>;
