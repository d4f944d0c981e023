import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { App } from '../../../api/app.ts';
import { messageOf } from '../../../api/failure.ts';
import type { KubeObject } from '../../../api/object.ts';
import { parseAppSpec } from '../../../api/spec/app.ts';
import type { GitSpec } from '../../../api/spec/sources.ts';
import { isApp } from '../../../client/kinds.ts';
import { parseSshUrl } from '../../../fetch/git/ssh/access.ts';
import { installManifests } from '../../../host/manifests.ts';
import { VERSION } from '../../../host/package.ts';
import { shellWord, suggest } from '../../../host/suggest.ts';
import { imageOf, install, installedImage } from '../../../kube/install.ts';
import { SECRETS } from '../../../kube/resources.ts';
import { joinPath } from '../../../render/paths.ts';
import { isClusterName } from '../../cluster-name.ts';
import { withCluster, type ClusterSession } from '../../cluster/target.ts';
import type { ClusterFlags } from '../../flags.ts';
import { askGit, openCheckout, type Checkout } from '../../local/checkout.ts';
import { objectsIn } from '../../local/input.ts';
import { sourceOf } from '../../new-app/source.ts';
import { oneLine } from '../../output/terminal.ts';
import { createFirstNamespaces } from '../../local/migrated-folder.ts';
import { FILE_NAMES, filesFor, ROOT, type Settings } from './files.ts';
import { openClusterFolder, type ClusterFolder } from './folder.ts';
import { mendSources } from './mend.ts';
import { objectsToInstall, refuseLostSettings } from './preflight.ts';

interface BootstrapFlags extends ClusterFlags {
  path: string;
  image?: string;
  repo?: string;
  ref?: string;
  secret?: string;
  clusterName?: string;
  install: boolean;
}

/** An SSH host always needs a key, so the root App names a Secret for it unasked. */
const SSH_SECRET = 'git';

const say = (line: string): void => console.log(oneLine(line));

export async function runBootstrap(dir: string, flags: BootstrapFlags): Promise<void> {
  const checkout = await openCheckout(dir);
  if (!existsSync(join(checkout.top, '.git'))) throw new Error(`${dir} is not in a git checkout`);
  const folder = await openClusterFolder(checkout, flags.path);
  const settings = settingsOf(checkout, folder, flags);
  const bootstrap = async (cluster?: ClusterSession): Promise<void> => {
    const isNew = folder.existing['deployment.yaml'] === undefined;
    const image =
      flags.image ?? (isNew && cluster ? await installedImage(cluster.client, installManifests()) : undefined);
    const clusterName =
      flags.clusterName ?? (isNew ? folder.path.split('/').slice(1).findLast(isClusterName) : undefined);
    const files = filesFor(folder.existing, { ...settings, image, clusterName });
    const sources = FILE_NAMES.map((name) => ({ path: joinPath(folder.own, name), bytes: Buffer.from(files[name]) }));
    const objects = (await objectsIn(sources)).map(({ manifest }) => manifest);
    const git = sourceOfRoot(objects, folder);
    const wanted = cluster ? await objectsToInstall(cluster.client, objects) : [];
    const written = await folder.write(files);
    for (const path of written) say(`${path} written`);
    if (cluster) {
      const deployment = wanted.find(isDeployment);
      if (deployment) await refuseLostSettings(cluster.client, deployment, `${folder.own}/deployment.yaml`);
      if (wanted.length > 0) await createFirstNamespaces(cluster.client, checkout.tree, folder.path);
      await installInto(cluster, wanted, objects.findLast(isApp), git);
    }
    if (written.length > 0 && imageOf(objects.find(isDeployment)) === `towline:${VERSION}`) {
      say('No image of Towline is published. Unless your nodes have one, run this again with --image.');
    }
    await sayHowToPush(checkout, folder, git);
  };
  await (flags.install ? withCluster(flags, bootstrap) : bootstrap());
}

function settingsOf({ remotes }: Checkout, folder: ClusterFolder, { repo, ref, secret }: BootstrapFlags): Settings {
  const isNew = folder.existing['root.yaml'] === undefined;
  const url = repo ?? (isNew ? remotes[0] : undefined);
  if (isNew && url === undefined) throw new Error("the checkout has no remote. Give the repository's URL with --repo");
  // This refuses a URL that the agent could not fetch, or that holds a password.
  try {
    if (url !== undefined) sourceOf(url, { source: 'git' });
  } catch (error) {
    if (repo !== undefined) throw error;
    throw new Error(`the agent cannot fetch the checkout's remote, so give --repo: ${messageOf(error)}`, {
      cause: error,
    });
  }
  const needsKey = isNew && url !== undefined && parseSshUrl(url) !== undefined;
  // A migrated folder holds Namespaces that carry the old tool's marks.
  const adopt = (isNew && folder.isMigrated) || undefined;
  return { url, ref, secret: secret ?? (needsKey ? SSH_SECRET : undefined), subPath: folder.path, adopt };
}

function sourceOfRoot(objects: readonly KubeObject[], { own }: ClusterFolder): GitSpec {
  const git = parseAppSpec(objects.findLast(isApp)?.spec).fetch[0]?.git;
  if (git === undefined) throw new Error(`the first source of the App in ${own}/root.yaml must be a git repository`);
  return git;
}

function isDeployment({ kind }: KubeObject): boolean {
  return kind === 'Deployment';
}

async function installInto(
  { client, server }: ClusterSession,
  objects: readonly KubeObject[],
  root: App | undefined,
  { url, secretRef }: GitSpec,
): Promise<void> {
  await install(client, objects);
  const app = `${ROOT.namespace}/${ROOT.name}`;
  if (root && (await mendSources(client, root)))
    say(`The App ${app} at ${server} could not fetch, and now has the source of root.yaml`);
  else if (objects.length > 0) say(`The agent and the App ${app} are installed at ${server}`);
  else say(`The App ${app} at ${server} already deploys the agent from git, so the cluster is left as it is`);
  if (secretRef === undefined || (await client.get(SECRETS, { ...ROOT, name: secretRef.name }))) return;
  const keys = parseSshUrl(url)
    ? ['--from-file=ssh-privatekey=KEY_FILE', '--from-file=ssh-knownhosts=KNOWN_HOSTS_FILE']
    : ['--from-literal=token=TOKEN'];
  say('The root App waits for the credentials of the repository:');
  say(`  ${suggest('kubectl', '-n', ROOT.namespace, 'create', 'secret', 'generic', secretRef.name, ...keys)}`);
}

async function sayHowToPush({ top }: Checkout, { own }: ClusterFolder, { url, ref }: GitSpec): Promise<void> {
  if (!(await askGit(top, '--literal-pathspecs', 'status', '--porcelain', '--untracked-files=all', '--', own))) return;
  const git = top === process.cwd() ? 'git' : `git -C ${shellWord(relative(process.cwd(), top))}`;
  say(`Commit the files, and get them into ${ref ?? 'the default branch'} of ${url}:`);
  say(`  ${git} add -- ${shellWord(own)} && ${git} commit -m 'Deploy Towline from git' && ${git} push`);
  say(`Then see: ${suggest('towline', 'status', ROOT.name, '-n', ROOT.namespace)}`);
}
