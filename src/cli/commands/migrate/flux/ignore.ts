// The files that Flux leaves out of a source's artifact.
import { Minimatch } from 'minimatch';
import type { FileTree } from '../../../../api/files.ts';
import { below, joinPath } from '../../../../render/paths.ts';
import { filesBelow } from '../checkout/files.ts';

const IGNORE_FILE = '.sourceignore';
const ALWAYS = ['.git/', '.gitignore', '.gitmodules', '.gitattributes'];
/** Of Flux's defaults, those that can match YAML. Any pattern of the user's turns them all off. */
const DEFAULTS = [
  '.github/',
  '.circleci/',
  '.travis.yml',
  '.gitlab-ci.yml',
  'appveyor.yml',
  '.drone.yml',
  'cloudbuild.yaml',
  'codeship-services.yml',
  'codeship-steps.yml',
  '.goreleaser.yml',
  '.sops.yaml',
  '.flux.yaml',
];
const OPTIONS = { dot: true, nobrace: true, noext: true, nonegate: true, nocomment: true };

export interface IgnoreRule {
  /** The folder of the file that has the pattern. */
  folder: string;
  pattern: string;
}

/** The patterns of a source's `.sourceignore` files, outer ones first. */
export async function ignoreRulesIn(tree: FileTree): Promise<IgnoreRule[]> {
  const files = (await filesBelow(tree, '')).filter((path) => `/${path}`.endsWith(`/${IGNORE_FILE}`));
  const rules: IgnoreRule[] = [];
  for (const path of files.toSorted((a, b) => a.length - b.length)) {
    const text = new TextDecoder().decode(await tree.read(path));
    rules.push(...rulesOf(text, path.slice(0, -IGNORE_FILE.length).replace(/\/$/, '')));
  }
  return rules;
}

/** The last pattern that matches a file or one of its folders decides. Unlike git, `!` reaches into an ignored folder. */
export function ignoring(fileRules: readonly IgnoreRule[], specIgnore = ''): (path: string) => boolean {
  const own = [...fileRules, ...rulesOf(specIgnore, '')];
  const builtIn = rulesOf([...ALWAYS, ...(own.length === 0 ? DEFAULTS : [])].join('\n'), '');
  const matchers = [...builtIn, ...own].map(({ folder, pattern }) => {
    const body = pattern.replace(/^!/, '').replace(/\/$/, '');
    const glob = body.includes('/') ? body.replace(/^\//, '') : `**/${body}`;
    const globs = [joinPath(glob, '**'), ...(pattern.endsWith('/') ? [] : [glob])];
    return { folder, ignores: !pattern.startsWith('!'), globs: globs.map((one) => new Minimatch(one, OPTIONS)) };
  });
  return (path) =>
    matchers.findLast(({ folder, globs }) => {
      const name = below(folder, path);
      return name !== undefined && globs.some((glob) => glob.match(name));
    })?.ignores ?? false;
}

function rulesOf(text: string, folder: string): IgnoreRule[] {
  const lines = text.split(/\r?\n/).filter((line) => !line.startsWith('#') && line.trim() !== '');
  return lines.map((line) => ({ folder, pattern: line.endsWith('\\ ') ? line : line.trimEnd() }));
}
