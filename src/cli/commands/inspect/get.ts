import { idOf, objectKey, type KubeObject } from '../../../api/object.ts';
import { warnOfAgents } from '../../../client/agents.ts';
import { referenceOf } from '../../../client/kinds.ts';
import { objectNameOf, summaryOf } from '../../../client/view/summary.ts';
import type { ListOptions } from '../../../kube/client.ts';
import { named, plainLister, type Lister } from '../../../kube/lists.ts';
import { withLiveLists } from '../../../kube/live-lists.ts';
import { listSelected, selectionOf, type Selection } from '../../cluster/selection.ts';
import { withCluster, type ClusterSession } from '../../cluster/target.ts';
import type { NamespaceFlags } from '../../flags.ts';
import { formatObject, withoutManagedFields } from '../../output/format.ts';
import { printable } from '../../output/terminal.ts';
import { tablePrinter } from './table.ts';

interface GetFlags extends NamespaceFlags {
  allNamespaces?: boolean;
  selector?: string;
  watch?: boolean;
  output?: 'wide' | 'name' | 'yaml' | 'json';
}

type Read = (list: Lister) => Promise<{ objects: KubeObject[] }>;
type Print = (objects: readonly KubeObject[], deleted?: boolean) => void;

export function runGet(kind: string | undefined, name: string | undefined, flags: GetFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const selection = await selectionOf(cluster, kind, name);
    if (selection.name !== undefined && (flags.allNamespaces || flags.selector !== undefined)) {
      throw new Error('a name cannot go with --all-namespaces or --selector');
    }
    const namespace = flags.allNamespaces || selection.of === 'definitions' ? undefined : cluster.namespace;
    const options =
      selection.name === undefined
        ? { namespace, labelSelector: flags.selector }
        : named({ namespace, name: selection.name });
    const print = printerFor(selection, flags);
    const objects = await readOnce(cluster, selection, options);
    const warned = warnOfAgents(cluster.client, objects);
    if (flags.watch) return watch(cluster, (list) => listSelected(list, selection, options), flags, print);
    if (flags.output === 'yaml' || flags.output === 'json') {
      const items = objects.map(withoutManagedFields);
      const result = selection.name === undefined ? { apiVersion: 'v1', kind: 'List', items } : items[0];
      process.stdout.write(formatObject(result, flags.output));
    } else print(objects);
    await warned;
  });
}

async function readOnce(cluster: ClusterSession, selection: Selection, options: ListOptions): Promise<KubeObject[]> {
  const { name, of, mixed, resources } = selection;
  const [resource] = resources;
  const place = options.namespace === undefined ? '' : ` in the namespace ${options.namespace}`;
  const found = resource && name !== undefined && (await cluster.client.get(resource, { ...options, name }));
  if (found) return [found];
  if (found === undefined && name !== undefined) throw new Error(`there is no ${resource?.kind} ${name}${place}`);
  const { objects, forbidden } = await listSelected(plainLister(cluster.client), selection, options);
  if (forbidden.length > 0)
    console.error(`You may not list ${forbidden.map(({ plural }) => plural).join(', ')}${place}.`);
  if (objects.length === 0 && forbidden.length === 0)
    console.error(printable(`No ${mixed ? of : resource?.plural} were found${place}.`));
  return objects;
}

function printerFor({ of, mixed }: Selection, { allNamespaces = false, output }: GetFlags): Print {
  const printTable = tablePrinter({ of, namespaces: allNamespaces, kinds: mixed, wide: output === 'wide' });
  return (objects, deleted) => {
    if (objects.length === 0) return;
    if (output === undefined || output === 'wide') return printTable(objects, deleted);
    for (const object of objects) {
      const reference = referenceOf(objectNameOf(object));
      // Report a deletion on stderr: on stdout, a script would take the object for one that exists.
      if (deleted) console.error(`${reference} deleted`);
      else if (output === 'name') console.log(reference);
      else process.stdout.write((output === 'yaml' ? '---\n' : '') + formatObject(object, output));
    }
  };
}

/** Prints an object again whenever its output changes. Retries through outages, and ends when stdout closes. */
function watch({ client }: ClusterSession, read: Read, { output }: GetFlags, print: Print): Promise<void> {
  const printsObjects = output === 'yaml' || output === 'json';
  const fingerprintOf = (object: KubeObject): string =>
    printsObjects ? (object.metadata.resourceVersion ?? '') : JSON.stringify(summaryOf(object));
  const stdoutClosed = new AbortController();
  process.stdout.once('error', () => stdoutClosed.abort());
  return withLiveLists(client, async (lists) => {
    let shown = new Map<string, KubeObject>();
    for await (const result of lists.follow(read, stdoutClosed.signal)) {
      const current = new Map(result.objects.map((object) => [objectKey(idOf(object)), object]));
      const hasChanged = ([key, object]: [string, KubeObject]): boolean => {
        const before = shown.get(key);
        return before === undefined || (before !== object && fingerprintOf(before) !== fingerprintOf(object));
      };
      print([...current].filter(hasChanged).map(([, object]) => object));
      const gone = [...shown].flatMap(([key, object]) => (current.has(key) ? [] : object));
      print(gone, true);
      shown = current;
    }
  });
}
