import type { App } from '../../../../api/app.ts';
import { groupOf } from '../../../../api/object.ts';
import { suggest, suggestFor } from '../../../../host/suggest.ts';
import { isAllowed, rightTo } from '../../../../kube/access-review.ts';
import type { KubeClient } from '../../../../kube/client.ts';
import { APPS } from '../../../../kube/resources.ts';
import { followDeletion, whyNotConfirmed } from '../../../cluster/deletion.ts';
import { EXIT_CODES } from '../../../cluster/request.ts';
import { findTarget, withCluster, type ClusterSession, type Target } from '../../../cluster/target.ts';
import type { FollowFlags } from '../../../flags.ts';
import { nameOf } from '../../../output/format.ts';
import { printError } from '../../../output/terminal.ts';
import { ifStoppedHalfway } from './halfway.ts';
import { notesAround } from './notes.ts';
import { deleteAsPreviewed, orphan, readUnchanged } from './remove.ts';
import { surveyDeletion } from './survey.ts';
import { describeDeletion } from './text.ts';

type DeleteFlags = FollowFlags & { orphan?: boolean; yes?: boolean; dryRun?: boolean };

export function runDelete(reference: string, flags: DeleteFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const { client } = cluster;
    const target = await findTarget(cluster, reference);
    const { object } = target;
    if (object.metadata.deletionTimestamp && !flags.orphan && !flags.dryRun) return follow(client, target, flags);

    const { app, lines } = await previewOf(cluster, object, flags);
    if (flags.dryRun) return console.log(lines.join('\n'));
    console.error(lines.join('\n'));
    const refusal =
      (await whyNotAllowed(client, target, app, flags)) ?? (await whyNotAgreed(cluster, target, lines, flags));
    if (refusal !== undefined) throw new Error(`${nameOf(object)} is left as it is: ${refusal}`);
    if (!flags.orphan) await deleteAsPreviewed(client, target, app);
    else if (app !== undefined) await orphan(client, target, app);
    await follow(client, target, flags);
  });
}

async function previewOf(
  cluster: ClusterSession,
  object: Target['object'],
  flags: DeleteFlags,
): Promise<{ app: App | undefined; lines: string[] }> {
  const teardowns = await surveyDeletion(cluster, object, flags.orphan ?? false);
  const notes = await notesAround(cluster.client, teardowns);
  if (object.metadata.deletionTimestamp)
    notes.push('Its teardown is under way. What that has deleted, and so a child App, goes all the same.');
  return { app: teardowns[0].app, lines: describeDeletion(teardowns, notes) };
}

/** The App goes on deploying while the question waits, so a yes counts only if a new preview says nothing new. */
async function whyNotAgreed(
  cluster: ClusterSession,
  target: Target,
  shown: readonly string[],
  flags: DeleteFlags,
): Promise<string | undefined> {
  const refusal = await whyNotConfirmed(cluster, flags);
  if (refusal !== undefined || flags.yes || flags.orphan) return refusal;
  const object = await readUnchanged(cluster.client, target.resource, target.object);
  if (object === undefined) return undefined;
  const { lines } = await previewOf(cluster, object, flags);
  const known = new Set(shown);
  const added = lines.filter((line) => !known.has(line));
  if (added.length === 0) return undefined;
  console.error(['', 'The preview has changed meanwhile, and now says:', ...added].join('\n'));
  return whyNotAgreed(cluster, target, lines, flags);
}

async function whyNotAllowed(
  client: KubeClient,
  { resource, object }: Target,
  app: App | undefined,
  flags: DeleteFlags,
): Promise<string | undefined> {
  if (!(await isAllowed(client, rightTo('delete', resource, object.metadata)))) return 'you may not delete it';
  if (!flags.orphan || (app !== undefined && (await isAllowed(client, rightTo('patch', APPS, app.metadata)))))
    return undefined;
  const { name, namespace } = object.metadata;
  const kubectl = suggest(
    'kubectl',
    'delete',
    `${resource.plural}.${groupOf(resource.apiVersion)}/${name}`,
    '-n',
    namespace,
    '--cascade=orphan',
  );
  const obstacle = app ? 'which you cannot patch' : 'which cannot be read';
  return `--orphan first sets noopDelete on the App, ${obstacle}. While an agent runs, this also keeps the objects: ${kubectl}`;
}

async function follow(client: KubeClient, target: Target, flags: DeleteFlags): Promise<void> {
  const { object } = target;
  if (!flags.wait) return console.log(`${nameOf(object)} is being deleted`);
  const goesOn = `The deletion goes on. To follow it: ${suggestFor(object, 'delete')}`;
  // A failure from before --orphan may still show, although it no longer holds anything up.
  const left = await ifStoppedHalfway(goesOn, () =>
    followDeletion(client, target, Date.now() + flags.timeout, ({ hasFailed }) => hasFailed && !flags.orphan),
  );
  if (left === undefined) return;
  const cause = left.hasFailed ? 'the teardown is stuck, and the agent keeps trying' : 'not gone within --timeout';
  const giveUp = flags.orphan ? '' : `\nTo leave the rest in place: ${suggestFor(object, 'delete', '--orphan')}`;
  printError(`${cause}.\n${left.state}\n${goesOn}${giveUp}`);
  process.exitCode = EXIT_CODES[left.hasFailed ? 'Failed' : 'TimedOut'];
}
