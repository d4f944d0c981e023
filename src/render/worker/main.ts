import { asFailure } from '../../api/failure.ts';
import type { SourceFile } from '../../api/files.ts';
import { TooSlowError, withinTimeLimit } from '../../host/time-limit.ts';
import { serve, type Outcome } from '../../host/worker-thread.ts';
import type { CnabTask } from '../cnab/task.ts';
import { withoutMatches } from '../exclude.ts';
import { scanFile } from '../helm/scan.ts';
import { withoutExternalRefs } from '../helm/schema.ts';
import type { InlineValuesTask } from '../kustomize/charts/values.ts';
import { PARSERS, type ParseTask } from '../manifests/read.ts';
import type { NunjucksTask } from '../nunjucks/task.ts';
import type { PrivateKeyTask } from '../sops/keys/private-key-task.ts';
import type { SopsTask } from '../sops/task.ts';
import type { SubstituteTask } from '../substitute/task.ts';
import type { ValuesTask } from '../values/task.ts';
import { requestFile, type FileChannel } from './file-channel.ts';

export interface TaskHost {
  onFile: (path: string) => void;
  findFile: (path: string) => SourceFile | undefined;
}

/** Each entry loads what its task needs and returns the work, so that loading does not count against the time limit. */
const TASKS = {
  manifests: (task: ParseTask, host: TaskHost) => () => PARSERS.manifests(task, host.onFile),
  generated: (task: ParseTask) => () => PARSERS.generated(task),
  lookalikes: (task: ParseTask) => () => PARSERS.lookalikes(task),
  documents: (task: ParseTask) => () => PARSERS.documents(task),
  exclude: (task: { paths: string[]; patterns: string[] }) => () => withoutMatches(task.paths, task.patterns),
  scan: (task: { bytes: Uint8Array }) => () => scanFile(task.bytes),
  chartSchema: (task: { file: SourceFile }) => () => withoutExternalRefs(task.file),
  values: async (task: ValuesTask, host: TaskHost) => (await import('../values/task.ts')).prepareValues(task, host),
  inlineValues: async (task: InlineValuesTask) => {
    const { mergeInlineValues } = await import('../kustomize/charts/values.ts');
    return () => mergeInlineValues(task);
  },
  cnab: async (task: CnabTask, host: TaskHost) => (await import('../cnab/task.ts')).prepareCnab(task, host),
  substitute: async (task: SubstituteTask, host: TaskHost) =>
    (await import('../substitute/task.ts')).prepareSubstitute(task, host),
  sops: async (task: SopsTask) => (await import('../sops/task.ts')).prepareSops(task),
  sopsKeys: async (task: { files: [SourceFile] }) => (await import('../sops/task.ts')).prepareSopsKeys(task),
  sopsPrivateKey: async (task: PrivateKeyTask) =>
    (await import('../sops/keys/private-key-task.ts')).preparePrivateKey(task),
  nunjucks: async (task: NunjucksTask, host: TaskHost) =>
    (await import('../nunjucks/task.ts')).prepareNunjucks(task, host),
};

export type TaskKind = keyof typeof TASKS;
export type Task<K extends TaskKind> = Parameters<(typeof TASKS)[K]>[0] & { files?: SourceFile[] };
export type TaskResult<K extends TaskKind> = ReturnType<Awaited<ReturnType<(typeof TASKS)[K]>>>;
export type TaskRequest = { kind: TaskKind; task: unknown; timeMs: number };

/** `timedOutIn` is the file that was being processed when the time ran out. */
export type TaskResponse = (Outcome<unknown> & { tookMs: number }) | { timedOutIn: string | undefined };

async function run({ kind, task, timeMs, files }: TaskRequest & { files: FileChannel }): Promise<TaskResponse> {
  let current: string | undefined;
  const host: TaskHost = { onFile: (path) => (current = path), findFile: (path) => requestFile(files, path) };
  const work: () => unknown = await TASKS[kind](task as never, host);
  const start = performance.now();
  try {
    return { result: withinTimeLimit(work, timeMs), tookMs: performance.now() - start };
  } catch (error) {
    if (error instanceof TooSlowError) return { timedOutIn: current };
    return { failure: asFailure(error, 'render').details, tookMs: performance.now() - start };
  } finally {
    files.port.close();
  }
}

export const HANDLERS = { run };
serve(HANDLERS, (error) => asFailure(error, 'render'));
