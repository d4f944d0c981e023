import type { IncomingMessage, ServerResponse } from 'node:http';
import type { JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { startLogNode } from './kubelet.ts';
import { deployment, job, podSpec } from './manifests.ts';
import type { Objects } from './objects.ts';
import { onTestFinished } from './test-end.ts';

interface Log {
  /** Each line after its time. */
  current: string[];
  previous: string[];
  followers: Set<ServerResponse>;
}

/**
 * Serves logs as a kubelet does, with `timestamps`, `follow`, `previous`, `tailLines`, `sinceSeconds` and `sinceTime`. A log
 * is named by its pod's workload and its container, as `web/main`. test/node/logs.test.ts runs on the real kubelet.
 */
export class PodLogs {
  private readonly logs = new Map<string, Log>();

  private constructor(private readonly node: string) {}

  static async start(objects: Objects): Promise<PodLogs> {
    const logs = new PodLogs(objects.namespace);
    onTestFinished(await startLogNode(objects, (request, response) => logs.serve(request, response)));
    return logs;
  }

  /** A Deployment whose pod is on this node. */
  deployment(name: string, tag?: string, spec: JsonMap = {}): KubeObject {
    const template = { metadata: { labels: { app: name } }, spec: { ...podSpec(tag), nodeName: this.node, ...spec } };
    return deployment(name, tag, { template });
  }

  job(name: string, tag?: string): KubeObject {
    return job(name, tag, { template: { spec: { ...podSpec(tag), restartPolicy: 'Never', nodeName: this.node } } });
  }

  /** All lines get the same time. */
  write(name: string, text: string, time = new Date()): void {
    const { current, followers } = this.logOf(name);
    const lines = text.split('\n').map((line) => `${time.toISOString().replace('Z', '000000Z')} ${line}\n`);
    current.push(...lines);
    for (const follower of followers) follower.write(lines.join(''));
  }

  /** What was written so far becomes the previous log. */
  restart(name: string): void {
    const log = this.logOf(name);
    [log.previous, log.current] = [log.current, []];
    this.cut(name);
  }

  /** Ends the answers that follow the log, after `partial`. */
  cut(name: string, partial = ''): void {
    const { followers } = this.logOf(name);
    for (const follower of followers) follower.end(partial);
    followers.clear();
  }

  followers(name: string): number {
    return this.logOf(name).followers.size;
  }

  private logOf(name: string): Log {
    const log = this.logs.get(name) ?? { current: [], previous: [], followers: new Set() };
    this.logs.set(name, log);
    return log;
  }

  private serve({ url = '' }: IncomingMessage, response: ServerResponse): void {
    const { pathname, searchParams: query } = new URL(url, 'https://node');
    const [pod = '', container] = pathname.split('/').slice(-2);
    const log = this.logOf(`${pod.split('-')[0]}/${container}`);
    const lines = query.has('previous') ? log.previous : log.current;
    const age = Number(query.get('sinceSeconds') ?? Infinity) * 1000;
    const since = Date.parse(query.get('sinceTime') ?? '') || Date.now() - age;
    const tail = lines.slice(Math.max(0, lines.length - Number(query.get('tailLines') ?? Infinity)));
    response.flushHeaders();
    const text = tail.filter((line) => Date.parse(line.split(' ', 1)[0] ?? '') >= since).join('');
    response.write(query.has('timestamps') ? text : text.replace(/^\S+ /gm, ''));
    if (!query.has('follow')) return void response.end();
    log.followers.add(response);
    response.once('close', () => log.followers.delete(response));
  }
}
