import { posix } from 'node:path';
import { BUNDLE_FILE, RELOCATION_FILE, type SourceFile } from '../../api/files.ts';
import type { CnabSpec } from '../../api/spec/steps.ts';
import type { Engine } from '../engine.ts';
import { invalid, noFiles } from '../errors.ts';
import { tooLarge } from '../limits.ts';
import { cleanPath, joinPath } from '../paths.ts';
import { releaseNameOf } from '../request.ts';
import { valuesOf } from '../values/layers.ts';
import type { Workspace } from '../workspace.ts';

/** With the parameters, the files have to fit in one ConfigMap, and in the Secret that holds the delete hooks. */
const MAX_BUNDLE_BYTES = 512 * 1024;

export const runCnab: Engine<CnabSpec> = async (spec, field, context, previous) => {
  const { workspace, request, workers } = context;
  if ((request.app.spec.template ?? []).filter(({ cnab }) => cnab).length > 1) {
    throw invalid('InvalidSpec', field, 'an App can run only one bundle', 'Give each bundle an App of its own.');
  }
  const file = await findBundle(workspace, spec.path, `${field}.path`);
  const { dir } = posix.parse(file.path);
  const relocation = await workspace.find(joinPath(dir, RELOCATION_FILE));
  const encrypted = [file, relocation].find((one) => one && workspace.decrypted.has(one.path));
  if (encrypted !== undefined) {
    const cause = "it is encrypted, but the bundle's Jobs would read it from a ConfigMap";
    throw invalid(
      'InvalidSpec',
      encrypted.path,
      cause,
      'Commit it in plain text, and its secrets as encrypted values.',
    );
  }
  if (file.bytes.length + (relocation?.bytes.length ?? 0) > MAX_BUNDLE_BYTES) {
    throw tooLarge(file.path, `the bundle is larger than ${MAX_BUNDLE_BYTES / 1024} KiB`, 'Make it smaller.');
  }
  const values = await valuesOf(context, [dir], undefined, field);
  const task = { ...values, file, relocation, spec, field, release: releaseNameOf(request.app) };
  return [...previous, ...(await workers.run('cnab', task, context))];
};

async function findBundle(workspace: Workspace, written: string | undefined, where: string): Promise<SourceFile> {
  const path = written === undefined ? undefined : cleanPath(written);
  const named = path ? await workspace.find(path) : undefined;
  if (named !== undefined) return named;
  const folders = written === undefined ? workspace.roots : path === undefined ? [] : [path];
  const found = await Promise.all(folders.map((folder) => workspace.find(joinPath(folder, BUNDLE_FILE))));
  const [file, second] = found.filter((one) => one !== undefined);
  if (file === undefined) {
    throw noFiles(where, `there is no ${BUNDLE_FILE} at ${written ?? 'the root of a source'}`, workspace.roots);
  }
  if (second !== undefined)
    throw invalid('InvalidSpec', where, `both ${file.path} and ${second.path} exist`, 'Name one.');
  return file;
}
