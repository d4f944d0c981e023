// Steering the Apps and instances that -l or --all select.
import { appKey } from '../../../api/app.ts';
import { instanceKey } from '../../../api/definition.ts';
import { messageOf } from '../../../api/failure.ts';
import { ANNOTATION, annotationOf } from '../../../api/marks.ts';
import { kindKeyOf } from '../../../api/object.ts';
import { failure } from '../../../client/actions/action.ts';
import { assertInstalled, instanceKinds, isApp } from '../../../client/kinds.ts';
import type { RequestResult } from '../../../client/request-result.ts';
import { Slots } from '../../../host/slots.ts';
import { plainLister } from '../../../kube/lists.ts';
import { APPS } from '../../../kube/resources.ts';
import { EXIT_CODES } from '../../cluster/request.ts';
import { listSelected } from '../../cluster/selection.ts';
import type { ClusterSession, Target } from '../../cluster/target.ts';
import type { OutputFlags } from '../../flags.ts';
import { formatObject } from '../../output/format.ts';
import { oneLine, printError } from '../../output/terminal.ts';

const PARALLEL_REQUESTS = 8;
/** The first of these that any App has gives the exit code. */
const WORST_FIRST = { Failed: 'failed', TimedOut: 'not finished', Blocked: 'blocked', Succeeded: 'succeeded' } as const;

export interface SelectFlags extends OutputFlags {
  selector?: string;
  all?: boolean;
  allNamespaces?: boolean;
}

export interface AppResult extends RequestResult {
  /** The App as it was last seen, or the instance if its App was not reached. */
  object: Target['object'];
}

/** Runs requests to the API server, a few at a time. */
export type Limit = <T>(requests: () => Promise<T>) => Promise<T>;

/** Throws unless the arguments choose in exactly one way. */
export function assertOneChoice(reference: string | undefined, flags: SelectFlags): void {
  const { selector, all, allNamespaces } = flags;
  if (reference !== undefined && (selector !== undefined || all || allNamespaces)) {
    throw new Error('a name cannot go with --selector, --all or --all-namespaces');
  }
  if (reference !== undefined || selector !== undefined || all) return;
  throw new Error(
    allNamespaces
      ? 'nothing was changed: -A says only where to look. Add --all for every App in the cluster, or -l LABELS for some'
      : 'name an App, or use --selector or --all',
  );
}

/** Prints one line for each App as `steer` ends for it, and sets the exit code. An App's failure stops no other. */
export async function steerMany(
  cluster: ClusterSession,
  flags: SelectFlags,
  steer: (target: Target, limit: Limit) => Promise<AppResult>,
): Promise<void> {
  const slots = new Slots(PARALLEL_REQUESTS);
  const limit: Limit = (requests) => slots.run('', 'deploy', requests);
  const steerOne = async (target: Target): Promise<Row> => {
    const failed = (error: unknown): AppResult => ({ ...failure(messageOf(error)), object: target.object });
    const { object, result, message } = await steer(target, limit).catch(failed);
    const { kind, metadata } = target.object;
    const line = oneLine(`${kind} ${appKey(metadata)}: ${message}`);
    if (result !== 'Succeeded') printError(line);
    else if (flags.output === undefined) console.log(line);
    const status = flags.output && object.status;
    return { kind, namespace: metadata.namespace, name: metadata.name, result, message, status };
  };
  const items = await Promise.all((await selected(cluster, flags)).map(steerOne));
  if (flags.output !== undefined) process.stdout.write(formatObject({ items }, flags.output));
  const counts = (Object.keys(WORST_FIRST) as Row['result'][])
    .map((result) => ({ result, count: items.filter((item) => item.result === result).length }))
    .filter(({ count }) => count > 0);
  console.error(counts.map(({ result, count }) => `${count} ${WORST_FIRST[result]}`).join(', '));
  process.exitCode = EXIT_CODES[counts[0]?.result ?? 'Succeeded'];
}

interface Row extends RequestResult {
  kind: string;
  namespace: string;
  name: string;
  status: unknown;
}

/** An instance stands for its App, so that no App is steered twice. */
async function selected({ client, discovery, namespace: own }: ClusterSession, flags: SelectFlags): Promise<Target[]> {
  const apis = await discovery.apis();
  assertInstalled(apis);
  const namespace = flags.allNamespaces ? undefined : own;
  const place = namespace === undefined ? 'in any namespace' : `in the namespace ${namespace}`;
  const resources = new Map([APPS, ...instanceKinds(apis)].map((resource) => [kindKeyOf(resource), resource]));
  const { objects, forbidden } = await listSelected(
    plainLister(client),
    { of: 'instances', resources: [...resources.values()], mixed: true },
    { namespace, labelSelector: flags.selector },
  );
  if (forbidden.length > 0) {
    const kinds = forbidden.map(({ plural }) => plural).join(', ');
    console.error(
      oneLine(`You may not list ${kinds} ${namespace ? place : 'across namespaces'}, so none is selected.`),
    );
  }
  const targets = (objects as Target['object'][]).map((object) => ({
    resource: resources.get(kindKeyOf(object)) ?? APPS,
    object,
  }));
  if (targets.length === 0) {
    throw new Error(
      `there is no App or instance ${flags.selector ? `with the labels ${flags.selector} ` : ''}${place}`,
    );
  }
  const instances = new Set(targets.map(({ object }) => instanceKey(object)));
  return targets.filter(
    ({ object }) => !isApp(object) || !instances.has(annotationOf(object, ANNOTATION.instance) ?? ''),
  );
}
