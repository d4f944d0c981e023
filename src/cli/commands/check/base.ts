import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { askGit, branchOf, type Checkout } from '../../local/checkout.ts';
import type { Finding } from './report.ts';

export interface Base {
  /** As `--base` gave it. */
  ref: string;
  commit: string;
  /** The branch that the change is meant for, if `ref` names one. */
  branch?: string;
  findings: Finding[];
}

/** Takes the commit at which HEAD left `ref`, so that what others have merged since does not show as undone. */
export async function baseOf({ top }: Checkout, ref: string): Promise<Base> {
  if (!existsSync(join(top, '.git'))) throw new Error(`--base needs a git repository, and ${top} is in none`);
  const parse = (name: string, ...flags: string[]): Promise<string | undefined> =>
    askGit(top, 'rev-parse', '--verify', '--quiet', ...flags, '--end-of-options', name);
  const [tip, head, fullName] = await Promise.all([
    parse(`${ref}^{commit}`),
    parse('HEAD'),
    parse(ref, '--symbolic-full-name'),
  ]);
  if (!tip || tip.startsWith('^')) {
    const hint = 'Fetch it first. In CI, clone with the whole history, and name a branch as origin/NAME';
    throw new Error(`the repository at ${top} has no commit "${ref}". ${hint}`);
  }
  const commit = head && (await askGit(top, 'merge-base', tip, head));
  const base = { ref, branch: branchOf(fullName), commit: commit ?? tip };
  if (commit !== undefined) return { ...base, findings: [] };
  const message = `this clone has no commit that HEAD and ${ref} share, so it is compared with ${ref} itself, and what only ${ref} has shows as removed. Fetch the whole history`;
  return { ...base, findings: [{ level: 'notChecked', reason: 'NoMergeBase', message }] };
}
