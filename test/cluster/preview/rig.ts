import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import type { Report } from '../../../src/apply/diff/report.ts';
import { cluster } from '../../support/cluster.ts';
import { towline } from '../../support/commands.ts';
import { temporaryFolder } from '../../support/processes.ts';
import type { RunOptions } from '../../support/run.ts';
import type { Tenant } from '../../support/tenant.ts';

/** Runs `towline diff -o json` in the tenant's namespace, and expects this exit code. */
export async function diff(tenant: Tenant, args: string[], code: number, options: RunOptions = {}): Promise<Report> {
  const result = await towline(['diff', ...args, '-n', tenant.namespace, '-o', 'json'], {
    env: { KUBECONFIG: cluster.kubeconfig },
    ...options,
  });
  expect(result.code, result.stderr + result.stdout).toBe(code);
  expect(result.stdout, result.stderr).not.toBe('');
  return JSON.parse(result.stdout) as Report;
}

/** By the objects' names. */
export function actionsOf({ objects }: Report): Record<string, string> {
  return Object.fromEntries(objects.map(({ name, action }) => [name, action]));
}

export function changedLinesOf({ objects }: Report, name: string): string[] {
  const lines = objects.flatMap((object) => (object.name === name ? object.hunks.flatMap((hunk) => hunk.lines) : []));
  return lines.filter((line) => !line.startsWith(' ')).map((line) => line.replace(/^(.) +/, '$1'));
}

export function folderOf(files: Readonly<Record<string, unknown>>): string {
  const dir = temporaryFolder();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), String(text));
  }
  return dir;
}
