import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { digestOf, isMap, listAt, textAt, type JsonMap } from '../../api/json.ts';
import { groupOf, type KubeObject, type RenderedObject } from '../../api/object.ts';
import { unavailableGroup } from '../../apply/failures.ts';
import { secretValuesOf } from '../../apply/redact.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Discovery, DiscoveryList } from '../../kube/discovery.ts';
import { hasCode } from '../../kube/errors.ts';
import type { ClusterEndpoint, CrdKind } from '../../render/request.ts';
import { HelmDiscovery } from './helm-discovery.ts';

export const MAX_LOOKUPS = 200;
const NAME = '(?!\\.\\.?(?:/|$))[\\w.:@~-]+';
const API = `/(?:api|apis/(?<group>${NAME}))/${NAME}`;
const DISCOVERY = new RegExp(`^(/version|/api|/apis|${API})$`);
/** No subresource, since some of them reach pods and nodes. */
const OBJECTS = new RegExp(`^${API}(?:/namespaces/(?<namespace>${NAME}))?/(?<plural>${NAME})(?:/(?<name>${NAME}))?$`);

interface Answer {
  code: number;
  body: unknown;
}

/** What one render asks of the cluster, as the App. It can only get and list. */
export class HelmLookups {
  readonly secretTexts = new Set<string>();
  /** Digests, by path. They stay in memory. */
  private readonly answers = new Map<string, string>();
  private readonly missing = new Set<string>();
  /** The kinds of the charts' own CRDs, which the cluster may not serve yet. */
  private readonly crds: CrdKind[] = [];

  /** `confinedTo` is the only namespace that may be read. */
  constructor(private readonly confinedTo?: string) {}

  /** Serves one run of a tool on loopback. The path is its password, since helm sends no token without TLS. */
  async open(client: KubeClient): Promise<ClusterEndpoint> {
    const prefix = `/${randomBytes(24).toString('hex')}`;
    const faults: unknown[] = [];
    let discovery = new HelmDiscovery({ crds: [], kindNames: new Set() });
    const server = createServer((request, response) => {
      void this.serve(request, prefix, client, discovery)
        .catch((error: unknown) => (faults.push(error), refusal(400, 'the cluster did not answer')))
        .then(({ code, body }) =>
          response.writeHead(code, { 'content-type': contentTypeOf(body) }).end(JSON.stringify(body)),
        );
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return {
      url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`,
      setChartApis: (apis) => {
        discovery = new HelmDiscovery(apis);
        this.crds.push(...apis.crds);
      },
      async close() {
        server.close().closeAllConnections();
        if (faults.length > 0) throw faults[0];
      },
    };
  }

  /**
   * Stops following the objects that the render itself gives: deploying them is no reason to render again. True if
   * one of them did not exist yet.
   */
  async forgetOwn(objects: readonly RenderedObject[], discovery: Discovery): Promise<boolean> {
    let wasMissing = false;
    for (const path of this.answers.keys()) {
      const { group = '', namespace, plural, name } = OBJECTS.exec(path)?.groups ?? {};
      const apis = await discovery.apis();
      const isIt = ({ manifest: { kind, metadata } }: RenderedObject): boolean =>
        metadata.name === name &&
        (namespace === undefined || (metadata.namespace ?? namespace) === namespace) &&
        [...apis.versionsOf({ group, kind }), ...this.crds].some(
          (served) => served.kind === kind && groupOf(served.apiVersion) === group && served.plural === plural,
        );
      if (!objects.some(isIt)) continue;
      this.answers.delete(path);
      wasMissing ||= this.missing.has(path);
    }
    return wasMissing;
  }

  async areUnchanged(client: KubeClient): Promise<boolean> {
    for (const [path, digest] of this.answers) if (digestOfAnswer(await ask(client, path)) !== digest) return false;
    return true;
  }

  private async serve(
    { method, url = '', headers }: IncomingMessage,
    prefix: string,
    client: KubeClient,
    discovery: HelmDiscovery,
  ): Promise<Answer> {
    if (!url.startsWith(`${prefix}/`)) return refusal(401, 'unauthorized');
    const path = url.slice(prefix.length).replace(/\?.*/s, '');
    if (method !== 'GET') return refusal(405, 'a render can only read');
    const apiVersion = path.split('/').slice(2, 4).join('/');
    if (discovery.unavailable.has(apiVersion)) throw unavailableGroup('render', 'lookup', groupOf(apiVersion));
    if (DISCOVERY.test(path)) return discover(client, path, headers.accept, discovery);
    const { group, namespace, plural } = OBJECTS.exec(path)?.groups ?? {};
    if (plural === undefined) return refusal(403, 'a render can only get and list objects');
    if (this.confinedTo !== undefined && namespace !== this.confinedTo) {
      return refusal(403, `this render can only look into the namespace ${this.confinedTo}`);
    }
    if (!this.answers.has(path) && this.answers.size >= MAX_LOOKUPS) {
      return refusal(403, `a render can look up at most ${MAX_LOOKUPS} objects and lists`);
    }
    const answer = await ask(client, path);
    this.answers.set(path, digestOfAnswer(answer));
    if (answer.code === 404) this.missing.add(path);
    for (const item of group === undefined && plural === 'secrets' ? itemsOf(answer.body) : []) {
      const secret = { ...item, apiVersion: 'v1', kind: 'Secret' } as KubeObject;
      for (const text of secretValuesOf(secret)) this.secretTexts.add(text);
    }
    return answer;
  }
}

async function discover(
  client: KubeClient,
  path: string,
  accept: string | undefined,
  discovery: HelmDiscovery,
): Promise<Answer> {
  const answer = await ask(client, path, /^\/apis?$/.test(path) ? accept : undefined);
  if (path === '/apis' && textAt(answer.body, 'kind') === 'APIGroupDiscoveryList')
    discovery.correctGroups(answer.body as DiscoveryList);
  const own = discovery.resourcesAt(path);
  if (own.length === 0) return answer;
  const resources = [...listAt(answer.body, 'resources'), ...own];
  return { code: 200, body: { apiVersion: 'v1', kind: 'APIResourceList', resources } };
}

async function ask(client: KubeClient, path: string, accept = 'application/json'): Promise<Answer> {
  try {
    return { code: 200, body: await client.request({ method: 'GET', path, headers: { accept } }) };
  } catch (error) {
    if (hasCode(error, 400, 403, 404, 405)) return refusal(error.code, error.message, error.reason);
    throw error;
  }
}

/** Clients tell aggregated discovery from the older kind by this header alone. */
function contentTypeOf(body: unknown): string {
  if (textAt(body, 'kind') !== 'APIGroupDiscoveryList') return 'application/json';
  const [group, version] = textAt(body, 'apiVersion')?.split('/') ?? [];
  return `application/json;g=${group};v=${version};as=APIGroupDiscoveryList`;
}

function refusal(code: number, message: string, reason = ''): Answer {
  return { code, body: { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, message, reason } };
}

function itemsOf(body: unknown): JsonMap[] {
  return (textAt(body, 'kind')?.endsWith('List') ? listAt(body, 'items') : [body]).filter(isMap);
}

/** Leaves out what changes with every write. */
function digestOfAnswer({ code, body }: Answer): string {
  const lasting = (item: JsonMap): JsonMap => ({
    ...item,
    metadata: { ...(isMap(item.metadata) && item.metadata), resourceVersion: undefined, managedFields: undefined },
  });
  return digestOf([code, itemsOf(body).map(lasting)]);
}
