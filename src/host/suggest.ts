// Commands that Towline tells a person to run. An App's status holds none, since parents, instances and later stages
// quote its messages, and their readers may work with another cluster.
import { APP_API_VERSION } from '../api/app.ts';
import { groupOf, type KubeObject } from '../api/object.ts';

let clusterFlags: readonly string[] = [];

/**
 * Has each suggested command name this cluster, so that it acts there in any terminal, whatever the current context is
 * by then. A process works with one cluster of the user's. The agent knows no user's context, and names none.
 */
export function suggestForCluster({ context, kubeconfig }: { context?: string; kubeconfig?: string }): void {
  clusterFlags = [...(context ? ['--context', context] : []), ...(kubeconfig ? ['--kubeconfig', kubeconfig] : [])];
}

/** A command of towline or kubectl that needs the cluster, as in `suggest('towline', 'get', '-A')`. */
export function suggest(...words: string[]): string {
  return [...words, ...clusterFlags].map(shellWord).join(' ');
}

/** A command about one App or instance, such as `towline rollback shop -n team-a 4 --context production`. */
export function suggestFor({ apiVersion, kind, metadata }: KubeObject, command: string, ...rest: string[]): string {
  const { name, namespace = '' } = metadata;
  // Definitions in two groups can have the same kind.
  const type = apiVersion === APP_API_VERSION ? kind : `${kind}.${groupOf(apiVersion)}`;
  const reference = type === 'App' ? name : `${type.toLowerCase()}/${name}`;
  return suggest('towline', command, reference, '-n', namespace, ...rest);
}

/** `text` as one word of a POSIX shell command. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
