import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import type { JsonMap } from '../../../../src/api/json.ts';
import { describeObject, type KubeObject } from '../../../../src/api/object.ts';
import { toYaml } from '../../../../src/api/yaml.ts';
import type { CheckReport } from '../../../../src/cli/commands/check/report.ts';
import { towline } from '../../../support/commands.ts';
import { manifest, withMetadata } from '../../../support/manifests.ts';
import { commitAll, git } from '../../../support/towline.ts';
import { folderWith } from '../../render/rig.ts';

/** Nothing listens here. */
export const UNREACHABLE = 'http://127.0.0.1:1';
export const REPO = `${UNREACHABLE}/team/fleet.git`;

/** Null removes a file. */
export type Files = Record<string, string | KubeObject | KubeObject[] | null>;

/** An App in the namespace `ops` that deploys a folder of the checkout. */
export function app(name: string, subPath = name, spec: JsonMap = {}): KubeObject {
  const content = { spec: { serviceAccountName: 'deployer', fetch: [{ git: { url: REPO, subPath } }], ...spec } };
  return withMetadata(manifest('towline.dev/v1alpha1', 'App', name, content), { namespace: 'ops' });
}

export function applying(options: JsonMap): JsonMap {
  return { deploy: [{ apply: options }] };
}

export function write(dir: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(dir, name);
    mkdirSync(dirname(path), { recursive: true });
    if (content === null) rmSync(path, { recursive: true });
    else writeFileSync(path, typeof content === 'string' ? content : [content].flat().map(toYaml).join('---\n'));
  }
}

/** A repository whose commit has `files`, and whose working tree has `edits` too. */
export async function checkoutOf(files: Files, edits: Files = {}): Promise<string> {
  const dir = await folderWith({});
  write(dir, files);
  await commitAll(dir);
  await git(dir, 'remote', 'add', 'origin', REPO);
  write(dir, edits);
  return dir;
}

export interface Result {
  code: number | null;
  stdout: string;
  report: CheckReport;
  /** Each as `level reason app file:line`. */
  findings: string[];
  /** Each as `app: action Kind namespace/name (note)`, or `app: note`. */
  changes: string[];
}

export async function checkIn(cwd: string, ...args: string[]): Promise<Result> {
  const { code, stdout, stderr } = await towline(['check', ...args, '-o', 'json'], { cwd });
  expect(stderr).toBe('');
  const report = JSON.parse(stdout) as CheckReport;
  const findings = report.findings.map(({ level, reason, app: label, file, line }) =>
    [level, reason, label, [file, line].filter(Boolean).join(':')].filter(Boolean).join(' '),
  );
  expect(code).toBe(findings.some((finding) => finding.startsWith('problem')) ? 1 : 0);
  const changes = (report.changes?.apps ?? []).flatMap(({ app: label, objects, notes }) =>
    [
      ...objects.map(
        ({ action, kind, namespace = '', name, note }) =>
          `${action} ${describeObject({ kind, namespace, name })}${note ? ` (${note})` : ''}`,
      ),
      ...notes,
    ].map((line) => `${label}: ${line}`),
  );
  return { code, stdout, report, findings, changes };
}

export async function checked(files: Files): Promise<Result> {
  const dir = await folderWith({});
  write(dir, files);
  return checkIn(dir, '.', '--repo', REPO);
}

export async function changed(files: Files, edits: Files): Promise<Result> {
  return checkIn(await checkoutOf(files, edits), '.', '--base', 'HEAD');
}

export function labelsOf({ report }: Result): string[] {
  return report.apps.map(({ app: label, parent }) => (parent ? `${parent} > ${label}` : label)).sort();
}
