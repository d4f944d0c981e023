import { randomBytes } from 'node:crypto';
import type { AppName } from '../../api/app.ts';
import { Failure } from '../../api/failure.ts';
import type { SourceFile } from '../../api/files.ts';
import { canonicalJson } from '../../api/json.ts';
import { MAX_VALUES_LENGTH, valuesTooLarge } from '../limits.ts';
import { type FileOutput, Output, type LocatedDocument, type PackedObject } from '../manifests/output.ts';
import type { ValuesInput } from '../values/layers.ts';
import { mergeLayers } from '../values/merge.ts';
import { loadSchemaCheck } from '../values/schema.ts';
import type { TaskHost } from '../worker/main.ts';
import { DocumentReader } from './documents.ts';
import { runtimeFailure, type Site } from './errors.ts';
import type { Setup } from './guest/contract.ts';
import { hostCalls } from './host-calls.ts';
import { Sandbox } from './sandbox.ts';

export interface NunjucksTask extends ValuesInput {
  files: SourceFile[];
  /** Which of `files` to render. */
  templates: string[];
  roots: string[];
  app: AppName;
  /** The templates render patches, which need not be complete objects. */
  patches?: boolean;
}

/** `used` lists the paths that templates asked for. */
export type NunjucksResult = { files: FileOutput[]; used: string[] };

let lastSandbox: Sandbox | undefined;

export async function prepareNunjucks(task: NunjucksTask, host: TaskHost): Promise<() => NunjucksResult> {
  const sandbox = lastSandbox?.reusable ? lastSandbox : await Sandbox.create();
  lastSandbox = sandbox;
  const checks = await Promise.all(task.schemas.map(loadSchemaCheck));
  return () => {
    const values = mergeLayers(task.layers);
    for (const check of checks) check(values, host.onFile);
    return renderAll(sandbox, task, host, { values, app: task.app });
  };
}

function renderAll(sandbox: Sandbox, task: NunjucksTask, host: TaskHost, globals: Setup['globals']): NunjucksResult {
  const known = new Map<string, SourceFile | undefined>(task.files.map((file) => [file.path, file]));
  const used = new Set<string>();
  const find = (path: string): SourceFile | undefined => {
    if (!known.has(path)) known.set(path, host.findFile(path));
    used.add(path);
    return known.get(path);
  };

  const nonce = randomBytes(6).toString('hex');
  const sites: Site[] = [];
  // Keys are sorted, so that loops have the same order for values from a file and from the API server.
  const setup = canonicalJson({ nonce, globals } satisfies Setup);
  if (setup.length > MAX_VALUES_LENGTH || !sandbox.start(setup, hostCalls({ roots: task.roots, find }, sites))) {
    throw valuesTooLarge();
  }

  const reader = new DocumentReader(nonce, sites);
  const output = new Output();
  for (const path of task.templates) {
    host.onFile(path);
    const outcome = sandbox.render(path);
    if (outcome.hostError instanceof Failure) throw outcome.hostError;
    if ('kind' in outcome) throw runtimeFailure(outcome, sites[outcome.site], path);
    const documents = reader.read(path, outcome.yaml, outcome.printed);
    // A template that an `if` switches off is not a skipped file.
    if (documents.length === 0) continue;
    const packed = ({ value, origin }: LocatedDocument): PackedObject => ({ json: JSON.stringify(value), origin });
    if (task.patches) output.add({ path, objects: documents.map(packed) });
    else output.addDocuments(path, documents);
  }
  return { files: output.files, used: [...used] };
}
