import { runGit } from '../../../src/sandbox/git.ts';
import type { GitRepository } from '../git-repository.ts';

/** Commits submodules, each as `path: [url, commit]`, on top of main, and gives the commit id. */
export async function commitSubmodules(
  repository: GitRepository,
  modules: Record<string, [url: string, commit: string]>,
): Promise<string> {
  const entries = Object.entries(modules);
  const listed = entries.map(([path, [url]]) => `[submodule "${path}"]\n\tpath = ${path}\n\turl = ${url}\n`);
  const parent = await repository.commit({ '.gitmodules': listed.join('') });
  const links = entries.map(([path, [, commit]]) => `M 160000 ${commit} ${path}\n`);
  const script = `commit refs/heads/main\ncommitter T <t@towline.invalid> 0 +0000\ndata 0\nfrom ${parent}\n${links.join('')}`;
  await runGit(['fast-import', '--quiet'], repository.dir, { PATH: process.env.PATH }, Buffer.from(script));
  return repository.git('rev-parse', 'main');
}
