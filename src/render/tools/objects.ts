import type { StepContext } from '../engine.ts';
import type { FileOutput } from '../manifests/output.ts';
import { withoutTwins } from '../manifests/twins.ts';
import type { Files, Invocation } from './tool-folder.ts';
import type { Tool } from './tools.ts';

/** Escapes the characters that JSON allows but that YAML refuses or reads as line breaks. */
export function jsonAsYaml(json: string): string {
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return json.replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped);
}

/** JSON documents as one file for a tool. */
export function streamOf(documents: readonly string[]): string {
  return documents.map((json) => `---\n${jsonAsYaml(json)}\n`).join('');
}

export function objectsAsStream(output: readonly FileOutput[]): string {
  return streamOf(
    withoutTwins(
      output.flatMap(({ objects = [] }) => objects),
      true,
    ).map(({ json }) => json),
  );
}

/** Runs a tool once, and parses the objects that it prints. */
export async function runTool(context: StepContext, tool: Tool, files: Files, call: Invocation): Promise<FileOutput[]> {
  const bytes = await context.tools.use(tool, files, context.request, (folder) => folder.run(call));
  return context.workers.run('generated', { files: [{ path: call.where, bytes }], nested: tool === 'cue' }, context);
}
