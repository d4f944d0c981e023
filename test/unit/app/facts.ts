import { specDigestOf, type App } from '../../../src/api/app.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import type { Deploy, ReleaseState } from '../../../src/api/record.ts';
import { parseAppSpec } from '../../../src/api/spec/app.ts';
import type { AppStatus } from '../../../src/api/status.ts';
import type { Candidate, Facts } from '../../../src/app/decide/facts.ts';
import type { ApplyResult } from '../../../src/apply/apply-release.ts';

export const NOW = Date.parse('2026-03-02T12:00:00Z');
export const TIMEOUT_MS = 5 * 60_000;
export const JOB = { apiVersion: 'batch/v1', kind: 'Job', namespace: 'team', name: 'migrate' };

/** `requests` are the App's annotations, without their prefix. */
export function appWith(spec: JsonMap = {}, requests: Record<string, string> = {}): App {
  const annotations = Object.fromEntries(
    Object.entries(requests).map(([name, value]) => [`towline.dev/${name}`, value]),
  );
  return {
    apiVersion: 'towline.dev/v1alpha1',
    kind: 'App',
    metadata: { namespace: 'team', name: 'shop', generation: 1, annotations },
    spec: { serviceAccountName: 'deployer', fetch: [{ git: { url: 'https://example.com/shop.git' } }], ...spec },
  };
}

export function appWithRecord(state: ReleaseState, status?: AppStatus): App {
  return { ...appWith({}, { record: JSON.stringify({ ...state, version: 1, target: 'local', scopes: [] }) }), status };
}

export function factsOf(app: App, facts: Partial<Facts> = {}): Facts {
  const defaults = { now: NOW, status: {}, hasChangedSettings: false, wasInterrupted: false, needsPolling: false };
  const masks = { redact: String, redactInputs: String };
  return { ...defaults, ...masks, app, spec: parseAppSpec(app.spec), findApp: () => undefined, ...facts };
}

/** A release whose id, files and hooks all derive from `name`. */
export function candidate(name: string, fields: Partial<Candidate> = {}): Candidate {
  return {
    id: `id-${name}`,
    revision: name,
    revisions: [{ revision: name }],
    inputs: `inputs-${name}`,
    files: `files-${name}`,
    change: `change-${name}`,
    kind: 'upgrade',
    releaseRevision: 2,
    renderedAs: { revision: 2, isUpgrade: true },
    isCurrent: false,
    describeChanges: () => ({ summary: '1 to change', changes: [] }),
    ...fields,
  };
}

/** A deploy of `candidate(name)` that began a second ago. */
export function deploy(number: number, name: string, phase: Deploy['phase'], fields: Partial<Deploy> = {}): Deploy {
  return {
    number,
    phase,
    kind: number === 1 ? 'install' : 'upgrade',
    time: '2026-03-02T11:59:59Z',
    timeoutFrom: NOW - 1000,
    revision: name,
    release: `id-${name}`,
    recipe: specDigestOf(appWith().spec),
    files: `files-${name}`,
    inputs: `inputs-${name}`,
    change: `change-${name}`,
    releaseRevision: number,
    renderedAs: { revision: number, isUpgrade: number > 1 },
    render: { digest: `render-${name}` },
    ...fields,
  };
}

/** By default, the result of an apply that has nothing left to do. */
export function applied(fields: Partial<ApplyResult> = {}): ApplyResult {
  const lists = { failures: [], awaited: [], terminating: [], components: [], drifted: [] };
  return {
    ...lists,
    isPruneBlocked: false,
    madeProgress: false,
    plan: undefined,
    dueAt: Infinity,
    shouldRetry: false,
    ...fields,
  };
}
