import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { APP_API_VERSION, appKey, appNameFrom, type App } from '../../../../api/app.ts';
import { provenOwnerOf } from '../../../../api/marks.ts';
import { parseAppSpec, type AppSpecInput } from '../../../../api/spec/app.ts';
import { objectName } from '../../../../api/spec/fields.ts';
import type { SourceSpec } from '../../../../api/spec/sources.ts';
import { NOT_INSTALLED } from '../../../../client/kinds.ts';
import { APPS, DEFINITIONS } from '../../../../kube/resources.ts';
import { followFirstDeploy } from '../../../cluster/first-deploy.ts';
import { withCluster, type ClusterSession, isStackApp } from '../../../cluster/target.ts';
import type { NamespaceFlags } from '../../../flags/cluster.ts';
import { nameFromUrl, sourceOf, type SourceFlags } from '../../../flags/source.ts';
import { inlineStackSource } from '../../../local/stack-files.ts';
import { formatObject, type Format } from '../../../output/format.ts';

const WRITE = { fieldManager: 'towline-stack', fieldValidation: 'Strict' };
const URL_FLAGS = ['ref', 'semver', 'path', 'source', 'secret'] as const;

export interface InstallFlags extends NamespaceFlags, SourceFlags {
  name?: string;
  serviceAccount?: string;
  instanceAccount?: string;
  appNamespace?: string;
  upgrade?: boolean;
  export?: boolean;
  output?: Format;
  wait: boolean;
  timeout: number;
}

export async function runInstall(location: string, flags: InstallFlags): Promise<void> {
  const isFolder = existsSync(location);
  const source = isFolder ? await inlined(location, flags) : remote(location, flags);
  const folder = isFolder ? resolve(location) : flags.path?.replace(/^[./]+$/, '');
  const name = flags.name ?? (folder ? appNameFrom(basename(folder)) : nameFromUrl(location, flags));
  if (!objectName.safeParse(name).success) throw new Error('--name takes lower-case letters, digits and dashes');
  if (flags.export) {
    const app = appOf({ name, namespace: flags.namespace }, specOf(source, flags));
    return void process.stdout.write(formatObject(app, flags.output ?? 'yaml'));
  }
  await withCluster(flags, async (cluster) => {
    const report = flags.output === undefined ? console.log : console.error;
    const written = await write(cluster, name, source, flags, report);
    const latest = flags.wait ? await followFirstDeploy(cluster.client, written, flags.timeout, report) : written;
    if (flags.upgrade) console.error('Its instances follow by themselves. See: towline get instances -A');
    if (flags.output === undefined) return;
    const metadata = { ...latest.metadata, managedFields: undefined };
    process.stdout.write(formatObject({ ...latest, metadata }, flags.output));
  });
}

async function write(
  { client, discovery, namespace }: ClusterSession,
  name: string,
  source: SourceSpec,
  flags: InstallFlags,
  report: (line: string) => void,
): Promise<App> {
  if (!(await discovery.apis()).find(DEFINITIONS.apiVersion, DEFINITIONS.kind)) throw new Error(NOT_INSTALLED);
  const address = { namespace, name };
  const live = await client.get<App>(APPS, address);
  const obstacle = live && upgradeObstacle(live, flags);
  if (obstacle !== undefined) throw new Error(`the App ${appKey(address)} exists${obstacle}`);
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
  report(`App ${appKey(address)} ${live ? 'upgraded' : 'created'}`);
  return written;
}

function upgradeObstacle(live: App, { upgrade }: InstallFlags): string | undefined {
  const parent = provenOwnerOf(live);
  if (!isStackApp(live)) return ', and is no stack. Choose another --name';
  if (!upgrade) return '. Add --upgrade, or choose another --name';
  if (parent !== undefined) return `, and the App ${parent} deploys it. Change it in that source`;
  return live.spec.fetch.length > 1 ? ' with several sources. Change it with kubectl' : undefined;
}

/** What the flags leave unsaid stays as it is in `before`. */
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
  const spec = { serviceAccountName, fetch: [source], template };
  parseAppSpec({ ...before, ...spec });
  return spec;
}

function appOf(metadata: { name: string; namespace?: string }, spec: AppSpecInput): App {
  return JSON.parse(JSON.stringify({ apiVersion: APP_API_VERSION, kind: 'App', metadata, spec })) as App;
}

function remote(location: string, flags: InstallFlags): SourceSpec {
  if (flags.source !== undefined || /:\/\/|^[^/]+@[^/]+:/.test(location)) return sourceOf(location, flags);
  throw new Error(`there is no folder ${location}. For a stack in a registry, put oci:// before its name`);
}

async function inlined(dir: string, flags: InstallFlags): Promise<SourceSpec> {
  const given = URL_FLAGS.find((name) => flags[name] !== undefined);
  if (given !== undefined) throw new Error(`--${given} has no meaning for a local folder`);
  return inlineStackSource(dir);
}
