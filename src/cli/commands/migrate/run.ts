import { readObjects } from '../../local/input.ts';
import { formatObjects, nameOf, type Format } from '../../output/format.ts';
import { oneLine } from '../../output/terminal.ts';
import { migrate, type Migration } from './migrate.ts';
import { noteLineOf } from './report.ts';

interface MigrateFlags {
  out?: string;
  repo?: string[];
  filename?: string[];
  namespace?: string;
  serviceAccount: string;
  output?: Format | 'text';
}

export async function runMigrate(dir: string | undefined, flags: MigrateFlags): Promise<void> {
  const { out, filename, output } = flags;
  if (dir === undefined && filename !== undefined) {
    if (output === 'text') throw new Error('-o is yaml or json with -f');
    return migrateFiles(filename, flags, output);
  }
  if (dir === undefined || out === undefined) {
    throw new Error('give a checkout and --out, as in towline migrate . --out towline, or files with -f');
  }
  if (output === 'yaml') throw new Error('-o is text or json with a checkout');
  const { migrateCheckout } = await import('./run-checkout.ts');
  if (!(await migrateCheckout(dir, { ...flags, out }))) process.exitCode = 1;
}

async function migrateFiles(
  filename: string[],
  { namespace, serviceAccount }: MigrateFlags,
  output?: Format,
): Promise<void> {
  const { migrations, unused } = migrate(await readObjects(filename), { namespace, account: serviceAccount });
  const skipped = unused.map((object) => `${nameOf(object)}: skipped, since no App is made from it`);
  process.stderr.write([...migrations.flatMap(linesOf), ...skipped].map((line) => `${line}\n`).join(''));
  if (migrations.length === 0) {
    throw new Error('the files contain no App of kapp-controller, Kustomization of Flux or Application of Argo CD');
  }
  const apps = migrations.flatMap(({ app }) => app ?? []);
  process.stdout.write(formatObjects(apps, output));
  const failures = migrations.length - apps.length;
  if (failures > 0) throw new Error(`${failures} of ${migrations.length} could not be turned into an App`);
}

function linesOf({ from, app, failure = '', notes }: Migration): string[] {
  if (app === undefined) return [`${nameOf(from)}: no App, because ${oneLine(failure)}`];
  const why = notes.some(({ pauses }) => pauses) ? 'for the lines with !' : 'as the old object is';
  const state = (app.spec as { paused?: boolean }).paused ? `, paused ${why}` : '';
  return [`${nameOf(from)}: becomes ${nameOf(app)}${state}`, ...notes.map((note) => `  ${noteLineOf(note)}`)];
}
