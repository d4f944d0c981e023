// Apps with the status that an agent would give them, for a page that is tested or measured without one.
import { createHash } from 'node:crypto';
import { APP_API_VERSION, APP_KIND, type App, type AppName } from '../../src/api/app.ts';
import { ANNOTATION, identityOf, LABEL, ownerLabels } from '../../src/api/marks.ts';
import { LOCAL_TARGET } from '../../src/api/record.ts';
import type { AppSpecInput } from '../../src/api/spec/app.ts';
import type { AppStatus, Component } from '../../src/api/status.ts';
import { nextStatus, type Report } from '../../src/app/status/status.ts';
import { builtInHealth } from '../../src/apply/health/health.ts';
import type { KubeClient } from '../../src/kube/client.ts';
import { APPS } from '../../src/kube/resources.ts';

const SUBJECTS = ['Raise the memory limit', 'Update the base image', 'Add a readiness probe', 'Serve on port 8080'];
const AUTHORS = ['Frontend guild', 'Data crew', 'Networking crew'];
const KINDS = { Deployment: 'apps/v1', Service: 'v1', ServiceAccount: 'v1', ConfigMap: 'v1' };

export interface Sketch extends AppName {
  parent?: AppName;
  /** The namespaces in which it has deployed Apps. */
  deploysTo?: readonly string[];
  spec?: Partial<AppSpecInput>;
  /** What the agent reports, in this order, an hour apart. */
  reports?: readonly Report[];
}

/** The nth commit of a repository. */
export function commitOf(number: number): Required<Pick<Report, 'revision' | 'commit'>> {
  const commit = { subject: SUBJECTS[number % SUBJECTS.length] ?? '', author: AUTHORS[number % AUTHORS.length] ?? '' };
  return { revision: createHash('sha1').update(String(number)).digest('hex'), commit };
}

export function succeeded(number: number, more: Partial<Report> = {}): Report {
  const components = Object.entries(KINDS).map(([kind, apiVersion]): Component => ({
    apiVersion,
    kind,
    name: 'web',
    health: 'Healthy',
  }));
  const { revision } = commitOf(number);
  const promotion = { verified: { revision, sources: [], number, time: '2026-01-01T00:00:00Z' } };
  return { outcome: { phase: 'ReconcileSucceeded' }, number, ...commitOf(number), components, promotion, ...more };
}

export function failed(number: number, cause = 'its pod keeps crashing with exit code 1'): Report {
  const failure = { stage: 'health', reason: 'Unhealthy', where: 'Deployment web', cause } as const;
  return { outcome: { phase: 'ReconcileFailed', failure }, number, ...commitOf(number) };
}

export function progressing(number: number): Report {
  const outcome = { phase: 'Reconciling', reason: 'Progressing', message: 'waiting for Deployment web' } as const;
  return { outcome, ...commitOf(number) };
}

/** Deploy `number` runs, and the next commit waits. */
export function awaitingApproval(number: number): Report {
  const pending = { id: 'a1', ...commitOf(number + 1), summary: '1 to change', changes: [] };
  return succeeded(number, { pending: { ...pending, reason: 'AwaitingApproval' } });
}

export function statusAfter(reports: readonly Report[], now = Date.now()): AppStatus {
  const timeOf = (index: number): Date => new Date(now - (reports.length - index) * 3_600_000);
  const keep = (text: string): string => text;
  return reports.reduce<AppStatus>(
    (status, seen, index) => nextStatus(status, { ...seen, generation: 1 }, keep, timeOf(index)),
    {},
  );
}

/** It is in a shard that no agent serves. */
export function sketched({ namespace, name, parent, deploysTo = [], spec, reports = [succeeded(1)] }: Sketch): App {
  const id = { group: 'towline.dev', kind: 'App', namespace, name };
  const labels = { [LABEL.shard]: 'unserved', ...(parent && ownerLabels(parent)) };
  const status = statusAfter(reports);
  const deploys = (status.history ?? []).map(({ number, revision, time, result }) => {
    const phase = result === 'Failed' ? 'Failed' : 'Deployed';
    const digests = { release: revision, recipe: revision, files: revision, inputs: revision, objects: revision };
    return { number, phase, time, revision, ...digests };
  });
  const scopes = deploysTo.map((one) => `${APP_KIND}/${one}`);
  const annotations = {
    [ANNOTATION.record]: JSON.stringify({ version: 1, target: LOCAL_TARGET, scopes, deploys }),
    ...(parent && { [ANNOTATION.identity]: identityOf({ ...parent, remote: false }, id) }),
  };
  const fetch = [{ git: { url: 'https://git.example.com/acme/fleet.git', ref: 'main', subPath: `apps/${name}` } }];
  return {
    apiVersion: APP_API_VERSION,
    kind: 'App',
    metadata: { namespace, name, labels, annotations, generation: 1 },
    spec: { serviceAccountName: 'deployer', fetch, ...spec },
    status,
  };
}

export async function createSketched(client: KubeClient, sketch: Sketch): Promise<void> {
  const { status: _status, ...manifest } = sketched(sketch);
  await client.create(APPS, manifest);
  await report(client, sketch);
}

/** Replaces the status of an App that exists. */
export async function report(client: KubeClient, { reports = [succeeded(1)], ...address }: Sketch): Promise<void> {
  const patch = [{ op: 'add', path: '/status', value: statusAfter(reports) }];
  await client.patch(APPS, address, patch, { subresource: 'status' });
}

/** What a parent reports of these children. */
export function componentsOf(children: readonly Sketch[]): Component[] {
  return children.map(sketched).map((child) => {
    const {
      apiVersion,
      kind,
      metadata: { namespace, name },
    } = child;
    const { state: health, message } = builtInHealth(child);
    return { apiVersion, kind, namespace, name, health, message };
  });
}
