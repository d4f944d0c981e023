import type { ClusterFlags, OfflineFlags } from '../../flags.ts';

export interface DiffFlags extends ClusterFlags, OfflineFlags {
  filename?: string[];
  ref?: string;
  from?: string;
  to?: string;
  output: 'text' | 'json' | 'markdown';
}

export interface Operands {
  /** An App or instance in the cluster. */
  reference?: string;
  dir?: string;
}

const OFFLINE_FLAGS = { engine: 'engine', kubeVersion: 'kube-version', apiVersions: 'api-versions' };

/** Throws if the flags and arguments conflict. */
export function operandsOf([first, second]: readonly string[], flags: DiffFlags): Operands {
  const { filename, ref, from, to } = flags;
  const empty = Object.entries({ ref, from, to }).find(([, value]) => value === '');
  if (empty !== undefined) throw new Error(`--${empty[0]} is empty. Name a branch, a tag or a commit.`);
  if (first === '' || second === '') throw new Error('an argument is empty. Name an App or a folder.');
  if (to !== undefined && from === undefined)
    throw new Error('--to needs --from. To compare with the cluster, use --ref.');
  if (second !== undefined && from !== undefined) {
    throw new Error('--from asks no cluster, so name only a folder, and the App with -f');
  }
  if (from !== undefined) return { dir: first ?? (filename === undefined ? '.' : undefined) };

  const offline = Object.entries(OFFLINE_FLAGS).find(([name]) => name in flags);
  if (offline !== undefined)
    throw new Error(`--${offline[1]} needs --from. Without it, the App and the cluster decide.`);
  if (filename === undefined && flags.name !== undefined) throw new Error('--name needs -f or --from');
  if (filename !== undefined && second !== undefined) throw new Error('-f names the App, so name only a folder');
  if (filename === undefined && (first === undefined || /^[./]/.test(first))) {
    throw new Error('name an App first, as in "towline diff shop ." or "towline diff -f app.yaml ."');
  }
  return filename === undefined ? { reference: first, dir: second } : { dir: first };
}
