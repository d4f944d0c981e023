import { asFailure } from '../../api/failure.ts';
import { parseYamlDocuments } from '../../api/yaml.ts';
import { TooSlowError, withinTimeLimit } from '../../host/time-limit.ts';
import { serve, type Outcome } from '../../host/worker-thread.ts';
import { withoutMatches } from '../exclude.ts';
import { readGenerated, readManifests, type GeneratedOptions } from '../manifests/read.ts';
import { textOf, type SourceFile } from '../source-file.ts';
import { requestFile, type FileChannel } from './file-channel.ts';
import type { NunjucksTask, SopsTask, TaskHost, ValuesTask } from './protocol.ts';

/** Each entry loads what its task needs and returns the work, so that loading does not count against the time limit. */
const TASKS = {
  manifests: (task: { files: SourceFile[] }, host: TaskHost) => () => readManifests(task.files, host.onFile),
  generated: (task: { files: SourceFile[]; options: GeneratedOptions }) => () =>
    readGenerated(task.files, task.options),
  documents: (task: { files: [SourceFile] }) => () => parseYamlDocuments(textOf(task.files[0]), task.files[0].path),
  exclude: (task: { files: []; paths: string[]; patterns: string[] }) => () =>
    withoutMatches(task.paths, task.patterns),
  values: async (task: ValuesTask, host: TaskHost) => (await import('../values/task.ts')).prepareValues(task, host),
  sops: async (task: SopsTask) => (await import('../sops/task.ts')).prepareSops(task),
  nunjucks: async (task: NunjucksTask, host: TaskHost) =>
    (await import('../nunjucks/task.ts')).prepareNunjucks(task, host),
};

type Tasks = typeof TASKS;
export type Task = { [K in keyof Tasks]: { kind: K } & Parameters<Tasks[K]>[0] }[keyof Tasks];
export type TaskResult<T extends Task> = ReturnType<Awaited<ReturnType<Tasks[T['kind']]>>>;

/** `timedOutIn` is the file that was being processed when the time ran out. */
export type TaskResponse = (Outcome<unknown> & { tookMs: number }) | { timedOutIn: string | undefined };

async function run({ task, timeMs, files }: { task: Task; timeMs: number; files: FileChannel }): Promise<TaskResponse> {
  let current: string | undefined;
  const host: TaskHost = { onFile: (path) => (current = path), findFile: (path) => requestFile(files, path) };
  const work: () => unknown = await TASKS[task.kind](task as never, host);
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
