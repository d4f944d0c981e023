// Nothing in a repository says to which cluster a root App is applied, so that is told from the layout. A scope is the
// folder or file whose roots are taken to share a cluster. This file is pure.
import { below } from '../../../../render/paths.ts';
import { append } from '../../../../host/groups.ts';

/** A root, with the keys of itself and of the Apps that it leads to. */
export interface Family {
  file: string;
  scope: string;
  keys: readonly string[];
}

/** The folder of a cluster: as `towline bootstrap` writes it, in its usual place, and as `towline migrate` writes it. */
const LAYOUTS = [
  /^(.+)\/towline-system\/[^/]+$/,
  /^((?:.*\/)?clusters\/[^/]+)/,
  /^(.+)\/apps\/[^/]+\/[^/]+\.app\.yaml$/,
];

export function namedScopeOf(file: string): string | undefined {
  return LAYOUTS.map((layout) => layout.exec(file)?.[1]).find((scope) => scope !== undefined);
}

/** The innermost of the scopes that holds the file. If there is only one, all files are of that. */
export function scopeOf(file: string, scopes: ReadonlySet<string>): string {
  const holding = [...scopes].filter((scope) => scopes.size === 1 || below(scope, file) !== undefined);
  return holding.reduce((longest, scope) => (scope.length > longest.length ? scope : longest), '');
}

/** The folders or files that must be for different clusters, because their roots lead to Apps of the same name. */
export function furtherScopes(families: readonly Family[]): string[] {
  const firsts = new Map<string, Family>();
  const found = new Set<string>();
  const ofLeaves = new Map<string, string[]>();
  for (const family of families) {
    for (const key of family.keys) {
      const first = firsts.get(`${family.scope}\0${key}`) ?? family;
      firsts.set(`${family.scope}\0${key}`, first);
      if (first.file === family.file) continue;
      const { common, branches } = forkOf(first.file, family.file);
      const isSameRoot = first.keys[0] === family.keys[0];
      // Of two roots with one name, only the first has been followed.
      const areParents = first.keys.length > 1 && (isSameRoot || family.keys.length > 1);
      const areFiles = branches[0] === first.file && branches[1] === family.file;
      if (areFiles && !(areParents && isSameRoot)) continue;
      if (areParents) for (const branch of branches) found.add(branch);
      // A root that a parent also deploys has two owners.
      else if (first.keys.length + family.keys.length === 2)
        for (const branch of branches) append(ofLeaves, common, branch);
    }
  }
  // If most folders have an App of their own, two with one name are a copy that was not renamed.
  for (const [common, branches] of ofLeaves) {
    const all = new Set(families.flatMap(({ file }) => below(common, file)?.split('/')[0] ?? []));
    if (new Set(branches).size * 2 > all.size) for (const branch of branches) found.add(branch);
  }
  return [...found];
}

function forkOf(...files: [string, string]): { common: string; branches: string[] } {
  const [a = [], b = []] = files.map((file) => file.split('/'));
  const depth = a.findIndex((name, index) => name !== b[index]);
  return { common: a.slice(0, depth).join('/'), branches: [a, b].map((names) => names.slice(0, depth + 1).join('/')) };
}
