import type { App } from '../../../../api/app.ts';
import { suggest, suggestFor } from '../../../../host/suggest.ts';
import { isAllowed } from '../../../../kube/access-review.ts';
import { groupOf, type KubeObject } from '../../../../api/object.ts';
import type { KubeClient } from '../../../../kube/client.ts';
import { APPS, type Resource } from '../../../../kube/resources.ts';
import { followDeletion, whyNotConfirmed } from '../../../cluster/deletion.ts';
import { EXIT_CODES } from '../../../cluster/request.ts';
import { findTarget, withCluster, type Target } from '../../../cluster/target.ts';
import type { FollowFlags } from '../../../flags.ts';
import { nameOf } from '../../../output/format.ts';
import { printError } from '../../../output/terminal.ts';
import { notesAround } from './notes.ts';
import { deleteAsPreviewed, orphan } from './remove.ts';
import { surveyDeletion } from './survey.ts';
import { describeDeletion } from './text.ts';

const INTERRUPTED = 130;

type DeleteFlags = FollowFlags & { orphan?: boolean; yes?: boolean; dryRun?: boolean };

export function runDelete(reference: string, flags: DeleteFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const { client } = cluster;
    const target = await findTarget(cluster, reference);
    const { object } = target;
    const isUnderWay = object.metadata.deletionTimestamp !== undefined;
    if (isUnderWay && !flags.orphan && !flags.dryRun) return follow(client, target, flags);

    const teardowns = await surveyDeletion(cluster, target, flags.orphan ?? false);
    const [{ app }] = teardowns;
    const notes = await notesAround(client, teardowns);
    if (isUnderWay)
      notes.push('Its teardown is under way. What that has deleted, and so a child App, goes all the same.');
    const preview = describeDeletion(teardowns, notes).join('\n');
    if (flags.dryRun) return console.log(preview);
    console.error(preview);
    const refusal = (await whyNotAllowed(client, target, app, flags)) ?? (await whyNotConfirmed(flags));
    if (refusal !== undefined) throw new Error(`${nameOf(object)} is left as it is: ${refusal}`);
    if (!flags.orphan) await deleteAsPreviewed(client, target, app);
    else if (app !== undefined) await orphan(client, target, app);
    await follow(client, target, flags);
  });
}

async function whyNotAllowed(
  client: KubeClient,
  { resource, object }: Target,
  app: App | undefined,
  flags: DeleteFlags,
): Promise<string | undefined> {
  const may = (
    verb: string,
    { apiVersion, plural }: Resource,
    { metadata: { namespace, name } }: KubeObject,
  ): Promise<boolean> => isAllowed(client, { verb, group: groupOf(apiVersion), resource: plural, namespace, name });
  if (!(await may('delete', resource, object))) return 'you may not delete it';
  if (!flags.orphan || (app !== undefined && (await may('patch', APPS, app)))) return undefined;
  const { name, namespace } = object.metadata;
  const kubectl = suggest(
    'kubectl',
    'delete',
    `${resource.plural}.${groupOf(resource.apiVersion)}/${name}`,
    '-n',
    namespace,
    '--cascade=orphan',
  );
  return `--orphan first sets noopDelete on the App, which you cannot patch. While an agent runs, this also keeps the objects: ${kubectl}`;
}

async function follow(client: KubeClient, target: Target, flags: DeleteFlags): Promise<void> {
  const { object } = target;
  if (!flags.wait) return console.log(`${nameOf(object)} is being deleted`);
  const goesOn = `The deletion goes on. To follow it: ${suggestFor(object, 'delete')}`;
  const interrupt = (): void => {
    printError(`interrupted. ${goesOn}`);
    process.exit(INTERRUPTED);
  };
  process.once('SIGINT', interrupt);
  try {
    // A failure from before --orphan may still show, although it no longer holds anything up.
    const left = await followDeletion(
      client,
      target,
      Date.now() + flags.timeout,
      ({ hasFailed }) => hasFailed && !flags.orphan,
    );
    if (left === undefined) return;
    const cause = left.hasFailed ? 'the teardown is stuck, and the agent keeps trying' : 'not gone within --timeout';
    const giveUp = flags.orphan ? '' : `\nTo leave the rest in place: ${suggestFor(object, 'delete', '--orphan')}`;
    printError(`${cause}.\n${left.state}\n${goesOn}${giveUp}`);
    process.exitCode = EXIT_CODES[left.hasFailed ? 'Failed' : 'TimedOut'];
  } finally {
    process.off('SIGINT', interrupt);
  }
}
