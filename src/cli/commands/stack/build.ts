import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { textAt } from '../../../api/json.ts';
import { sha256Of } from '../../../fetch/image/manifest.ts';
import { archiveOf } from '../../local/stack.ts';
import { oneLine } from '../../output/terminal.ts';

const OWN_ARCHIVE = '.towline/stack.tgz';

export async function runBuild(dir: string, { outputFile }: { outputFile?: string }): Promise<void> {
  const archive = await archiveOf(dir);
  const path = outputFile ?? join(dir, OWN_ARCHIVE);
  await mkdir(dirname(path), { recursive: true });
  if (outputFile === undefined) await rm(path, { force: true });
  await writeFile(path, archive, { flag: 'wx' }).catch(async (error: unknown) => {
    if (textAt(error, 'code') !== 'EEXIST') throw error;
    if (!(await readFile(path)).equals(archive)) throw new Error(`${path} exists. Remove it, or name another file`);
  });
  console.log(oneLine(`${path} ${sha256Of(archive)}`));
}
