import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { APP_API_VERSION, appKey, appNameFrom, type App } from '../../../api/app.ts';
import { provenOwnerOf } from '../../../api/marks.ts';
import { parseAppSpec, type AppSpecInput } from '../../../api/spec/app.ts';
import { objectName } from '../../../api/spec/fields.ts';
import type { SourceSpec } from '../../../api/spec/sources.ts';
import { assertInstalled } from '../../../client/kinds.ts';
import { suggest } from '../../../host/suggest.ts';
import { APPS, DEFINITIONS } from '../../../kube/resources.ts';
import { followNewApp, reportLine } from '../../cluster/request.ts';
import { isStackApp, withCluster, type ClusterSession } from '../../cluster/target.ts';
import { inlineStackSource } from '../../local/stack.ts';
import type { NewAppFlags } from '../../new-app/flags.ts';
import { nameFromUrl, sourceOf } from '../../new-app/source.ts';
import { formatManifest } from '../../output/format.ts';
import { printable } from '../../output/terminal.ts';

const WRITE = { fieldManager: 'towline-stack', fieldValidation: 'Strict' };
const URL_FLAGS = ['ref', 'semver', 'path', 'source', 'secret', 'provider'] as const;

interface InstallFlags extends NewAppFlags {
  name?: string;
  serviceAccount?: string;
  instanceAccount?: string;
  appNamespace?: string;
  upgrade?: boolean;
}

export async function runInstall(location: string, flags: InstallFlags): Promise<void> {
  const isFolder = existsSync(location);
  const source = isFolder ? await localSource(location, flags) : remoteSource(location, flags);
  const folder = isFolder ? resolve(location) : flags.path?.replace(/^[./]+$/, '');
  const name = flags.name ?? (folder ? appNameFrom(basename(folder)) : nameFromUrl(location, flags));
  if (!objectName.safeParse(name).success) throw new Error('--name takes lower-case letters, digits and dashes');
  if (flags.export) {
    const app = appOf({ name, namespace: flags.namespace }, specOf(source, flags));
    return void process.stdout.write(formatManifest(app, flags.output ?? 'yaml'));
  }
  await withCluster(flags, async (cluster) => {
    await followNewApp(cluster.client, await write(cluster, name, source, flags), flags);
    if (flags.upgrade)
      console.error(
        printable(`The stack's instances are upgraded next. See: ${suggest('towline', 'get', 'instances', '-A')}`),
      );
  });
}

async function write(cluster: ClusterSession, name: string, source: SourceSpec, flags: InstallFlags): Promise<App> {
  const { client, discovery, namespace } = cluster;
  assertInstalled(await discovery.apis(), DEFINITIONS);
  const address = { namespace, name };
  const live = await client.get<App>(APPS, address);
  const blocker = live && upgradeBlockerOf(live, flags);
  if (blocker !== undefined) throw new Error(`the App ${appKey(address)} exists${blocker}`);
  if (live === undefined && flags.upgrade && flags.serviceAccount === undefined) {
    throw new Error(
      `there is no App ${name} in the namespace ${namespace}. Check -n, or install it with --service-account`,
    );
  }
  const spec = specOf(source, flags, live?.spec);
  const patch = { metadata: { uid: live?.metadata.uid }, spec };
  const written = await (live
    ? client.patch<App>(APPS, address, patch, WRITE)
    : client.create(APPS, appOf(address, spec), WRITE));
  reportLine(`App ${appKey(address)} ${live ? 'upgraded' : 'created'}`, flags);
  return written;
}

function upgradeBlockerOf(live: App, { upgrade }: InstallFlags): string | undefined {
  const parent = provenOwnerOf(live);
  if (!isStackApp(live)) return ', and is not a stack. Choose another --name';
  if (!upgrade) return '. Add --upgrade, or choose another --name';
  if (parent !== undefined) return `, and the App ${parent} deploys it. Change it in that source`;
  return live.spec.fetch.length > 1 ? ' with several sources. Change it with kubectl' : undefined;
}

/** A setting that no flag gives keeps its value in `before`. */
function specOf(source: SourceSpec, flags: InstallFlags, before?: AppSpecInput): AppSpecInput {
  const serviceAccountName = flags.serviceAccount ?? before?.serviceAccountName;
  if (serviceAccountName === undefined && before === undefined) {
    throw new Error('name an account that may manage AppDefinitions with --service-account');
  }
  const template = (before?.template ?? [{ stack: {} }]).map((step) => {
    if (step.stack === undefined) return step;
    const { instanceAccount = step.stack.serviceAccountName, appNamespace = step.stack.appNamespace } = flags;
    const path = flags.path === undefined ? step.stack.path : undefined;
    return { stack: { path, serviceAccountName: instanceAccount, appNamespace } };
  });
  const spec = { serviceAccountName, fetch: [verifiedAs(source, before?.fetch[0])], template };
  parseAppSpec({ ...before, ...spec });
  return spec;
}

/** An upgrade must not end the check of signatures. */
export function verifiedAs(
  source: SourceSpec,
  { git, image }: AppSpecInput['fetch'][number] = {},
): AppSpecInput['fetch'][number] {
  if (git?.verification && source.git) return { git: { ...source.git, verification: git.verification } };
  if (image?.verification && source.image) return { image: { ...source.image, verification: image.verification } };
  if ((git ?? image)?.verification === undefined) return source;
  throw new Error("the App checks its source's signatures, which another kind of source lacks. Change it with kubectl");
}

function appOf(metadata: { name: string; namespace?: string }, spec: AppSpecInput): App {
  return JSON.parse(JSON.stringify({ apiVersion: APP_API_VERSION, kind: 'App', metadata, spec })) as App;
}

function remoteSource(location: string, flags: InstallFlags): SourceSpec {
  if (flags.source !== undefined || /:\/\/|^[^/]+@[^/]+:/.test(location)) return sourceOf(location, flags);
  throw new Error(`there is no folder ${location}. For a stack in a registry, put oci:// before its name`);
}

function localSource(dir: string, flags: InstallFlags): Promise<SourceSpec> {
  const given = URL_FLAGS.find((name) => flags[name] !== undefined);
  if (given !== undefined) throw new Error(`--${given} has no meaning for a local folder`);
  return inlineStackSource(dir);
}
