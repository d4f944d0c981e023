import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { listAt, textAt } from '../../api/json.ts';
import { groupOf } from '../../api/object.ts';
import { unavailableGroup } from '../../apply/failures.ts';
import { stringifyInSlices } from '../../host/json-slices.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { DiscoveryList } from '../../kube/discovery.ts';
import { hasCode } from '../../kube/errors.ts';
import type { ClusterEndpoint } from '../../render/request.ts';
import { HelmDiscovery } from './helm-discovery.ts';
import type { LookupLog, LookupResponse } from './lookup-log.ts';

export const MAX_LOOKUPS = 200;
const NAME = '(?!\\.\\.?(?:/|$))[\\w.:@~-]+';
const API = `(?<api>/(?:api|apis/${NAME})/${NAME})`;
const DISCOVERY = new RegExp(`^(/version|/api|/apis|${API})$`);
/** Matches no subresource, since some of those reach pods and nodes. */
const OBJECTS = new RegExp(`^${API}(?:/namespaces/(?<namespace>${NAME}))?/(?<plural>${NAME})(?:/(?<name>${NAME}))?$`);

/**
 * Serves one run of helm as its API server, on loopback. It passes on only discovery, gets and lists, with the rights
 * of `client`. `confinedTo` is the only namespace that may be read.
 */
export async function openLookupServer(
  client: KubeClient,
  log: LookupLog,
  confinedTo?: string,
): Promise<ClusterEndpoint> {
  // The path is the password, since helm sends no token without TLS.
  const prefix = `/${randomBytes(24).toString('hex')}`;
  const errors: unknown[] = [];
  const proxy = new LookupProxy(client, log, confinedTo);
  const respondTo = async ({ method, url = '', headers }: IncomingMessage): Promise<LookupResponse> => {
    if (!url.startsWith(`${prefix}/`)) return refusal(401, 'unauthorized');
    if (method !== 'GET') return refusal(405, 'a render can only read');
    try {
      return await proxy.get(url.slice(prefix.length).replace(/\?.*/s, ''), headers.accept);
    } catch (error) {
      errors.push(error);
      return refusal(400, 'the cluster did not answer');
    }
  };
  const server = createServer((request, response) => {
    void respondTo(request).then(async ({ code, body }) =>
      response.writeHead(code, { 'content-type': contentTypeOf(body) }).end(await stringifyInSlices(body ?? {})),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`,
    setChartApis: (apis) => (proxy.discovery = new HelmDiscovery(apis)),
    async close() {
      server.close().closeAllConnections();
      if (errors.length > 0) throw errors[0];
    },
  };
}

class LookupProxy {
  discovery = new HelmDiscovery({ crds: [], kindNames: new Set() });
  /** The resource list of each group version, by its path. */
  private readonly resourceLists = new Map<string, LookupResponse>();

  constructor(
    private readonly client: KubeClient,
    private readonly log: LookupLog,
    private readonly confinedTo: string | undefined,
  ) {}

  async get(path: string, accept?: string): Promise<LookupResponse> {
    const { confinedTo, log } = this;
    const apiVersion = path
      .split('/')
      .slice(2, path.startsWith('/apis') ? 4 : 3)
      .join('/');
    const group = groupOf(apiVersion);
    if (this.discovery.unavailable.has(apiVersion)) throw unavailableGroup('render', 'lookup', group);
    if (DISCOVERY.test(path)) return this.discover(path, accept);
    const { api = '', namespace = '', plural, name = '' } = OBJECTS.exec(path)?.groups ?? {};
    if (plural === undefined) return refusal(403, 'a render can only get and list objects');
    if (confinedTo !== undefined && namespace !== confinedTo) {
      return refusal(403, `this render can only look into the namespace ${confinedTo}`);
    }
    if (!log.results.has(path) && log.results.size >= MAX_LOOKUPS) {
      return refusal(403, `a render can look up at most ${MAX_LOOKUPS} objects and lists`);
    }
    const resources = listAt((await this.discover(api)).body, 'resources');
    const kind =
      textAt(
        resources.find((resource) => textAt(resource, 'name') === plural),
        'kind',
      ) ?? '';
    const response = await getAsLookup(this.client, path);
    const replayed = await log.record({ path, apiVersion, group, kind, namespace, name }, response);
    if (replayed === undefined) return response;
    return replayed ? { code: 200, body: replayed } : refusal(404, `${plural} "${name}" not found`, 'NotFound');
  }

  private async discover(path: string, accept?: string): Promise<LookupResponse> {
    const known = this.resourceLists.get(path);
    if (known !== undefined) return known;
    const response = await getAsLookup(this.client, path, /^\/apis?$/.test(path) ? accept : undefined);
    const kind = textAt(response.body, 'kind');
    if (path === '/apis' && kind === 'APIGroupDiscoveryList')
      this.discovery.correctGroups(response.body as DiscoveryList);
    const ofChart = this.discovery.resourcesAt(path);
    if (ofChart.length === 0 && kind !== 'APIResourceList') return response;
    const resources = [...listAt(response.body, 'resources'), ...ofChart];
    const groupVersion = textAt(response.body, 'groupVersion');
    const list = { code: 200, body: { apiVersion: 'v1', kind: 'APIResourceList', groupVersion, resources } };
    this.resourceLists.set(path, list);
    return list;
  }
}

/** A refusal is returned as a response, for helm to deal with. Any other error is thrown. */
export async function getAsLookup(
  client: KubeClient,
  path: string,
  accept = 'application/json',
): Promise<LookupResponse> {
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

function refusal(code: number, message: string, reason = ''): LookupResponse {
  return { code, body: { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, message, reason } };
}
