// Parents and their children as a tree. These functions are pure, and loop where a deep tree would overflow the stack.
import type { State } from '../../../api/view.ts';
import { compareText } from '../../../api/wording.ts';
import type { FleetRow } from '../../fleet/protocol.ts';
import { rankOf, type Counts } from './filter.ts';

export interface Branch {
  key: string;
  /** Absent for a parent that only its children's marks tell of. */
  row?: FleetRow;
  parent?: Branch;
  children: Branch[];
  /** Its parent is one of its own descendants, so it is shown as a root. */
  isCircular?: boolean;
  /** The states of all its descendants. */
  below: Counts;
  /** The worst rank of the App and its descendants. */
  rank: number;
}

/** One visible line of the tree. */
export interface Line {
  branch: Branch;
  parent?: Line;
  /** The first root is at level 1 and position 1. */
  level: number;
  position: number;
  siblings: number;
  isOpen: boolean;
}

/** Every App is in the forest once, and siblings are in order. With `under`, the only root is that App. */
export function forestOf(rows: readonly FleetRow[], under: string): Branch[] {
  const branches = new Map<string, Branch>();
  const add = (key: string, row?: FleetRow): Branch => {
    const branch = { key, row, children: [], below: {}, rank: row ? rankOf(row) : Number.MAX_SAFE_INTEGER };
    branches.set(key, branch);
    return branch;
  };
  for (const row of rows) add(row.key, row);
  for (const branch of branches.values()) {
    const key = branch.row?.parent;
    if (key !== undefined) branch.parent = branches.get(key) ?? add(key);
  }
  breakCycles(branches.values());
  const roots: Branch[] = [];
  for (const branch of branches.values()) (branch.parent?.children ?? roots).push(branch);
  for (const { row, parent, below, rank } of descendantsOf(roots).reverse()) {
    if (parent === undefined) continue;
    parent.rank = Math.min(parent.rank, rank);
    if (row) parent.below[row.state] = (parent.below[row.state] ?? 0) + 1;
    for (const state of Object.keys(below) as State[])
      parent.below[state] = (parent.below[state] ?? 0) + (below[state] ?? 0);
  }
  for (const { children } of branches.values()) if (children.length > 1) children.sort(byAttention);
  roots.sort(byAttention);
  return under ? [branches.get(under) ?? []].flat() : roots;
}

/** Cuts each cycle at its first key, so that the same App is its root at every update. */
function breakCycles(branches: Iterable<Branch>): void {
  const walks = new Map<Branch, Branch>();
  for (const start of branches) {
    let at: Branch | undefined = start;
    for (; at !== undefined && !walks.has(at); at = at.parent) walks.set(at, start);
    if (at === undefined || walks.get(at) !== start) continue;
    let first = at;
    for (let other = at.parent; other !== undefined && other !== at; other = other.parent) {
      if (other.key < first.key) first = other;
    }
    first.parent = undefined;
    first.isCircular = true;
  }
}

/** With the roots. A parent comes before its children. */
export function descendantsOf(roots: readonly Branch[]): Branch[] {
  const all = [...roots];
  for (const { children } of all) for (const child of children) all.push(child);
  return all;
}

/**
 * The lines of the open branches. With `matches`, those Apps and their ancestors, which start open. A match with no
 * match below it keeps all its children, and starts closed. `chosen` has what the user has opened or closed.
 */
export function linesOf(
  roots: readonly Branch[],
  matches: ReadonlySet<FleetRow> | undefined,
  chosen: ReadonlyMap<string, boolean>,
  startsOpen: boolean,
): Line[] {
  const ancestors = new Set<Branch>();
  const isKept = (branch: Branch): boolean => ancestors.has(branch) || (!!branch.row && !!matches?.has(branch.row));
  for (const branch of matches ? descendantsOf(roots).reverse() : []) {
    if (branch.parent && isKept(branch)) ancestors.add(branch.parent);
  }
  const lines: Line[] = [];
  const stack: Line[] = [];
  const push = (branches: readonly Branch[], parent?: Line): void => {
    const level = (parent?.level ?? 0) + 1;
    const isOnly = branches.filter(({ children }) => children.length > 0).length === 1;
    const added = branches.map((branch, index): Line => {
      const usual = matches ? ancestors.has(branch) : startsOpen || (isOnly && level === 1);
      const isOpen = branch.children.length > 0 && (chosen.get(branch.key) ?? usual);
      return { branch, parent, level, position: index + 1, siblings: branches.length, isOpen };
    });
    for (const line of added.reverse()) stack.push(line);
  };
  push(matches ? roots.filter(isKept) : roots);
  for (let line = stack.pop(); line !== undefined; line = stack.pop()) {
    const { branch, isOpen } = line;
    lines.push(line);
    if (isOpen) push(ancestors.has(branch) ? branch.children.filter(isKept) : branch.children, line);
  }
  return lines;
}

/** Parents come before the Apps that have no children, so that thousands of those cannot hide them. */
function byAttention(a: Branch, b: Branch): number {
  const isLeaf = ({ children }: Branch): number => Number(children.length === 0);
  return isLeaf(a) - isLeaf(b) || a.rank - b.rank || compareText(a.row?.name, b.row?.name) || compareText(a.key, b.key);
}
