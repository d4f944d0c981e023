import { text } from 'node:stream/consumers';
import { listAt, textAt, valueAt, type JsonMap } from '../../src/api/json.ts';
import { LABEL } from '../../src/api/marks.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { secret } from './manifests.ts';
import { answerWith } from './servers/web.ts';
import type { Tenant } from './tenant.ts';

export interface Received {
  path: string;
  /** The webhook's id. */
  id: string | undefined;
  body: unknown;
  /** The request came while the receivers were down. */
  isRefused: boolean;
}

/** Stands in for every receiver of a tenant. Each has a Secret and a path of its name. */
export class Inbox {
  readonly requests: Received[] = [];
  isDown = false;
  private url = '';

  private constructor(private readonly tenant: Tenant) {}

  static async of(tenant: Tenant): Promise<Inbox> {
    const inbox = new Inbox(tenant);
    inbox.url = await answerWith((request, response) => {
      void text(request).then((body) => {
        const id = textAt(request.headers, 'webhook-id');
        inbox.requests.push({ path: request.url ?? '', id, body: JSON.parse(body), isRefused: inbox.isDown });
        response.writeHead(inbox.isDown ? 503 : 200).end('{}');
      });
    });
    return inbox;
  }

  /** Makes the Secret, and returns an entry of `notifications`. */
  async entry(type: string, name: string, fields: JsonMap = {}): Promise<JsonMap> {
    await this.tenant.create(secret(name, { address: `${this.url}/${name}`, token: 'the-token' }));
    return { type, secretRef: { name }, ...fields };
  }

  accepted(name: string): Received[] {
    return this.requests.filter(({ path, isRefused }) => !isRefused && path.split('/')[1] === name);
  }

  /** Each webhook as `failure APP`, or `failure 100 Apps` for a group. */
  events(name: string): string[] {
    return this.accepted(name).map(({ body }) => {
      const count = valueAt(body, 'data', 'group', 'count');
      const apps = typeof count === 'number' ? `${count} Apps` : textAt(body, 'data', 'app', 'name');
      return `${textAt(body, 'type')?.replace('app.', '')} ${apps}`;
    });
  }

  /** The states that a commit was given, in order. */
  statuses(name: string, commit: string | undefined): (string | undefined)[] {
    const posts = this.accepted(name).filter(({ path }) => path.endsWith(`/statuses/${commit}`));
    return posts.map(({ body }) => textAt(body, 'state'));
  }

  /** The names of the Apps whose last alert has not ended. */
  firing(name: string): string[] {
    const alerts = this.accepted(name).flatMap(({ body }) => listAt(body));
    const ends = new Map(alerts.map((alert) => [textAt(alert, 'labels', 'app_name'), textAt(alert, 'endsAt')]));
    return [...ends].flatMap(([app = '', end = '']) => (Date.parse(end) > Date.now() ? [app] : [])).sort();
  }

  /** The Secrets that hold the tenant's outboxes. */
  outboxes(): Promise<KubeObject[]> {
    return this.tenant.list(secret(''), LABEL.outbox);
  }
}
