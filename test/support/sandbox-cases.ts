// Many cases in one checkout, so that they share one start of the control plane.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import type { JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { toYaml } from '../../src/api/yaml.ts';
import type { CheckReport } from '../../src/cli/commands/check/report.ts';
import { account, appOf, binding, manifest, namespace, withMetadata } from './manifests.ts';
import { temporaryFolder } from './processes.ts';
import { run, type RunResult } from './run.ts';
import { commitAll, MAIN } from './towline.ts';

export const REPOSITORY = 'http://127.0.0.1:1/fleet.git';

/** One side of a case. Its App, the App's namespace and its folder have the case's name. */
export interface CaseSide {
  /** What the App renders. Without it, there is no App. */
  objects?: KubeObject[];
  /** What the root App renders for the case, by default into its namespace. */
  platform?: KubeObject[];
  /** Of the Namespace. */
  labels?: Record<string, string>;
  /** The role of the App's account, as `Kind/name`, or null for none. Default: `ClusterRole/edit`. */
  role?: string | null;
  spec?: JsonMap;
}

export interface Case extends CaseSide {
  /** What differs in the base. */
  base?: CaseSide;
  /** All findings about the case's App or namespace, each matched against `level Reason Kind/name: message`. */
  finds: RegExp[];
}

function childApp(name: string, spec: JsonMap = {}): KubeObject {
  return appOf(name, { fetch: [{ git: { url: REPOSITORY, subPath: `apps/${name}` } }], ...spec });
}

export function inNamespace(name: string, ...objects: KubeObject[]): KubeObject[] {
  return objects.map((object) => withMetadata(object, { namespace: object.metadata.namespace ?? name }));
}

export function policy(
  name: string,
  resources: string[],
  expression: string,
  more: { spec?: JsonMap; bound?: JsonMap; operations?: string[] } = {},
): KubeObject[] {
  const { spec, bound, operations = ['CREATE', 'UPDATE'] } = more;
  const rule = { apiGroups: ['*'], apiVersions: ['*'], operations, resources };
  const matchResources = { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } };
  const apiVersion = 'admissionregistration.k8s.io/v1';
  return [
    manifest(apiVersion, 'ValidatingAdmissionPolicy', name, {
      spec: { matchConstraints: { resourceRules: [rule] }, validations: [{ expression }], ...spec },
    }),
    manifest(apiVersion, 'ValidatingAdmissionPolicyBinding', name, {
      spec: { policyName: name, validationActions: ['Deny'], matchResources, ...bound },
    }),
  ];
}

/** A root App that may do anything, with what is applied by hand beside it. */
export function rootOf(subPath: string): KubeObject[] {
  const admin = binding(
    'root',
    'ClusterRole/cluster-admin',
    { namespace: 'gitops', name: 'deployer' },
    'ClusterRoleBinding',
  );
  const app = appOf('root', { fetch: [{ git: { url: REPOSITORY, subPath } }] });
  return [namespace('gitops'), admin, ...inNamespace('gitops', account('deployer'), app)];
}

export function writeObjects(dir: string, files: Readonly<Record<string, readonly KubeObject[]>>): void {
  for (const [path, objects] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), objects.map((object) => toYaml(JSON.parse(JSON.stringify(object)))).join('---\n'));
  }
}

function writeSide(dir: string, sides: readonly (readonly [string, CaseSide])[]): void {
  for (const folder of ['apps', 'platform']) rmSync(join(dir, folder), { recursive: true, force: true });
  writeObjects(dir, { 'root.yaml': rootOf('platform') });
  for (const [name, { objects, platform = [], labels, role = 'ClusterRole/edit', spec }] of sides) {
    const rights = role === null ? [] : [binding('deployer', role, { namespace: name, name: 'deployer' })];
    const own = [account('deployer'), ...rights, ...(objects ? [childApp(name, spec)] : []), ...platform];
    writeObjects(dir, {
      [`platform/${name}.yaml`]: [withMetadata(namespace(name), { labels }), ...inNamespace(name, ...own)],
      ...(objects && { [`apps/${name}/objects.yaml`]: objects }),
    });
  }
}

/** A checkout with the cases' bases committed, and their changes in the working tree. */
export async function checkoutOf(cases: Readonly<Record<string, Case>>): Promise<string> {
  const dir = temporaryFolder();
  writeSide(
    dir,
    Object.entries(cases).map(([name, one]) => [name, { ...one, ...one.base }]),
  );
  await commitAll(dir);
  writeSide(dir, Object.entries(cases));
  return dir;
}

export async function checkInSandbox(dir: string, ...flags: string[]): Promise<RunResult & { report: CheckReport }> {
  const args = [MAIN, 'check', dir, '--repo', REPOSITORY, '--sandbox', '-o', 'json', ...flags];
  const result = await run(process.execPath, args, { env: { KUBECONFIG: '/no/kubeconfig' } });
  expect([0, 1], result.stderr).toContain(result.code);
  return { ...result, report: JSON.parse(result.stdout) as CheckReport };
}

/** Expects exactly the findings that the cases name. */
export function expectFindings({ findings }: CheckReport, cases: Readonly<Record<string, Case>>): void {
  const found = new Map<string, string[]>(Object.keys(cases).map((name) => [name, []]));
  for (const { level, reason, app = '', object, file = '', message } of findings) {
    const name = /^platform\/(.*)\.yaml$/.exec(file)?.[1] ?? app.replace(/\/.*/, '');
    const line = `${level} ${reason} ${object ? `${object.kind}/${object.name}` : 'App'}: ${message}`;
    found.set(name, [...(found.get(name) ?? []), line]);
  }
  for (const [name, lines] of found) {
    const wanted = (cases[name]?.finds ?? []).map((pattern): unknown => expect.stringMatching(pattern));
    expect.soft(lines.toSorted(), name).toEqual(wanted);
  }
}
