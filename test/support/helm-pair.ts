import { expect } from 'vitest';
import { isMap, valueAt, type JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { phaseConditionOf } from '../../src/api/status.ts';
import { Discovery } from '../../src/kube/discovery.ts';
import type { ClusterAccess } from '../../src/sandbox/control-plane/access.ts';
import { startApiProxy } from './api-proxy.ts';
import { admin, cluster } from './cluster.ts';
import { eventually } from './eventually.ts';
import { helm } from './helm.ts';
import { account, claim, configMap, deployment, job, manifest, secret, widget, widgetCrd } from './manifests.ts';
import { ask } from './steering.ts';
import type { Tenant } from './tenant.ts';
import type { TestApp } from './test-app.ts';
import { writesOf } from './writes.ts';

/** In a chart's files and in compared objects, this stands for the namespace of either side. */
export const NAMESPACE = 'the-namespace';
/** The API group for the chart's own CRD. Each side gets a group of its own. */
export const GROUP = `${NAMESPACE}.example.com`;

const RELEASE = 'shop';
const VALUES_FILE = 'ci/values.yaml';
const KINDS = [configMap(''), secret(''), account(''), claim(''), deployment(''), job(''), manifest('v1', 'Pod', '')];
/** The tools' own storage, what Kubernetes puts in every namespace, and the account of the App. */
const FOREIGN_NAME = /^(sh\.helm\.release\.|towline-|kube-root-ca\.crt$|default$|deployer$)/;
const TOOL_MARK = /^(towline\.dev\/|meta\.helm\.sh\/|app\.kubernetes\.io\/managed-by$)/;
const SERVER_MARK = /^((batch\.kubernetes\.io\/)?(controller-uid|job-name)|deployment\.kubernetes\.io\/revision)$/;

export interface Sides<T> {
  helm: T;
  towline: T;
}

export interface StepResult {
  succeeded: boolean;
  /** The hooks that were created, in order, with `(apply)` where the ConfigMap `release` was written or deleted. */
  hooks: string[];
}

/** By `Kind/name`. */
export type LiveObjects = Record<string, JsonMap>;

/**
 * One release under Helm and one App, each in a namespace of its own, which go through the same steps. A chart must
 * name its hooks `hook-…`, and must have a ConfigMap `release` that differs at each upgrade.
 */
export class HelmPair {
  private app: TestApp | undefined;
  private isInstalled = false;
  /** The number in the App's history of each Helm revision, from revision 1. */
  private readonly historyNumbers: (number | undefined)[] = [];

  constructor(
    private readonly tenants: Sides<Tenant>,
    private readonly apply?: JsonMap,
  ) {}

  /** Installs the chart until that has succeeded, and upgrades from then on. */
  deploy(chart: Readonly<Record<string, string>>, values: JsonMap = {}): Promise<Sides<StepResult>> {
    // The values are a file of the same commit, so that the App sees one change.
    const files = Object.entries({ ...chart, [VALUES_FILE]: JSON.stringify(values) });
    const filesFor = ({ namespace }: Tenant): Record<string, string> =>
      Object.fromEntries(files.map(([path, text]) => [path, text.replaceAll(NAMESPACE, namespace)]));
    const command = this.isInstalled ? ['upgrade'] : ['install', '--replace'];
    return this.step([...command, RELEASE, '.', '--values', VALUES_FILE], filesFor(this.tenants.helm), async () => {
      const { towline: tenant } = this.tenants;
      const spec = { name: RELEASE, valuesFrom: [{ path: VALUES_FILE }], apply: this.apply };
      this.app = await (this.app?.push(filesFor(tenant)) ?? tenant.app(filesFor(tenant), spec));
      const { revision } = this.app;
      const status = await this.app.until((current) => {
        expect(current.attemptedRevision).toBe(revision);
        expect(phaseConditionOf(current)?.type, current.friendlyDescription).toMatch(/^Reconcile(Succeeded|Failed)$/);
        expect(current.history?.[0]?.revision, current.friendlyDescription).toBe(revision);
      });
      this.historyNumbers.push(status.history?.[0]?.number);
      return status.appliedRevision === revision;
    });
  }

  rollback(revision: number): Promise<Sides<StepResult>> {
    return this.step(['rollback', RELEASE, String(revision)], {}, async () => {
      const app = this.deployedApp();
      const number = this.historyNumbers[revision - 1];
      const latest = (await app.get()).status?.history?.[0]?.number;
      await ask(this.tenants.towline, app, 'rollback', `${number}/${this.historyNumbers.length}`);
      const { history = [] } = await app.until((status) => {
        expect(status.history?.[0], status.friendlyDescription).toMatchObject({ rollbackTo: number });
        expect(status.history?.[0]?.number).not.toBe(latest);
      });
      this.historyNumbers.push(history[0]?.number);
      return history[0]?.result === 'Succeeded';
    });
  }

  uninstall(): Promise<Sides<StepResult>> {
    return this.step(['uninstall', RELEASE], {}, async () => {
      await this.deployedApp().remove();
      return true;
    });
  }

  /** Creates an object on both sides, as someone other than the two tools. */
  async create(object: KubeObject): Promise<void> {
    for (const tenant of [this.tenants.helm, this.tenants.towline]) {
      await tenant.create(JSON.parse(JSON.stringify(object).replaceAll(NAMESPACE, tenant.namespace)) as KubeObject);
    }
  }

  async objects(): Promise<Sides<LiveObjects>> {
    const [underHelm, underTowline] = await Promise.all([
      objectsOf(this.tenants.helm),
      objectsOf(this.tenants.towline),
    ]);
    return { helm: underHelm, towline: underTowline };
  }

  /** Checks that both sides have equal objects, apart from those whose `Kind/name` matches `except`. */
  async expectSameObjects(except?: RegExp): Promise<void> {
    const compared = (objects: LiveObjects): LiveObjects =>
      Object.fromEntries(Object.entries(objects).filter(([key]) => !except?.test(key)));
    // A failed hook may be deleted a moment after the App's status has reported the failure.
    await eventually(async () => {
      const objects = await this.objects();
      expect(compared(objects.towline)).toEqual(compared(objects.helm));
    });
  }

  private deployedApp(): TestApp {
    if (this.app === undefined) throw new Error('nothing has been deployed');
    return this.app;
  }

  private async step(
    helmArgs: readonly string[],
    files: Record<string, string>,
    underTowline: () => Promise<boolean>,
  ): Promise<Sides<StepResult>> {
    const underHelm = async (): Promise<boolean> => {
      const hasCrds = Object.keys(files).some((path) => path.startsWith('crds/'));
      const access = hasCrds ? await accessWithCurrentDiscovery(this.tenants.helm) : cluster.access;
      const { code, stderr } = await helm(this.tenants.helm.namespace, helmArgs, files, access);
      // A failed hook is the only failure that a sequence may intend.
      if (code !== 0) expect(stderr).toMatch(/hook-/);
      this.isInstalled ||= code === 0;
      return code === 0;
    };
    const [helmResult, towlineResult] = await Promise.all([
      resultOf(this.tenants.helm, underHelm),
      resultOf(this.tenants.towline, underTowline),
    ]);
    return { helm: helmResult, towline: towlineResult };
  }
}

/**
 * The API server lists a kind a moment after its CRD is established. Helm does not wait for that, and on a busy machine
 * misses the kinds of its own `crds/`. This proxy holds discovery back until it lists the tenant's CRD.
 */
async function accessWithCurrentDiscovery(tenant: Tenant): Promise<ClusterAccess> {
  const proxy = await startApiProxy(cluster.access);
  proxy.handle = async ({ request: { url = '' }, relay }) => {
    if (/^\/apis(\?|$)/.test(url) && (await tenant.get(widgetCrd(tenant.group))) !== undefined) {
      await eventually(
        async () => (await new Discovery(admin).apis()).find(`${tenant.group}/v1`, 'Widget') !== undefined,
      );
    }
    return relay();
  };
  return proxy.access;
}

async function resultOf(tenant: Tenant, action: () => Promise<boolean>): Promise<StepResult> {
  const { length: earlier } = await writesOf(tenant);
  const succeeded = await action();
  const events = (await writesOf(tenant)).slice(earlier).flatMap((write) => {
    if (write.slice(1) === 'release') return '(apply)';
    return write.startsWith('+hook-') ? write.slice(1) : [];
  });
  // A tool may need several requests for one object.
  return { succeeded, hooks: events.filter((event, index) => event !== '(apply)' || events[index - 1] !== event) };
}

async function objectsOf(tenant: Tenant): Promise<LiveObjects> {
  const crd = await tenant.get(widgetCrd(tenant.group));
  const kinds = crd === undefined ? KINDS : [...KINDS, widget(tenant.group, '')];
  const listed = (await Promise.all(kinds.map((kind) => tenant.list(kind)))).flat();
  const own = [...listed, ...(crd === undefined ? [] : [crd])].filter(
    ({ metadata }) => !FOREIGN_NAME.test(metadata.name) && !metadata.deletionTimestamp && !isChildPod(metadata),
  );
  const text = JSON.stringify(own.map((object) => [`${object.kind}/${object.metadata.name}`, comparable(object)]));
  const neutral = text.replaceAll(tenant.namespace, NAMESPACE).replace(/kube-api-access-\w+/g, 'kube-api-access');
  return Object.fromEntries(JSON.parse(neutral, withoutMarks) as [string, JsonMap][]);
}

function isChildPod({ name, labels }: KubeObject['metadata']): boolean {
  // The labels also identify a pod whose owner was deleted without it.
  const jobName = labels?.['job-name'];
  return labels?.['pod-template-hash'] !== undefined || (jobName !== undefined && jobName !== name);
}

function comparable({ metadata: { labels = {}, annotations = {} }, ...content }: KubeObject): JsonMap {
  return { ...content, status: undefined, metadata: { labels, annotations } };
}

/** A reviver that drops the marks of the tools and the server, also from a Job's selector and pod template. */
function withoutMarks(key: string, value: unknown): unknown {
  if (!['labels', 'annotations', 'matchLabels'].includes(key) || !isMap(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([mark]) => !TOOL_MARK.test(mark) && !SERVER_MARK.test(mark)));
}

/** The value at `path` in one object on both sides. It is undefined on a side that lacks the object. */
export function valuesAt(objects: Sides<LiveObjects>, key: string, ...path: string[]): Sides<unknown> {
  return { helm: valueAt(objects.helm, key, ...path), towline: valueAt(objects.towline, key, ...path) };
}
