import { expect } from 'vitest';
import type { App } from '../../src/api/app.ts';
import { textAt, type JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { recordOf } from '../../src/api/record.ts';
import type { AppStatus, Condition } from '../../src/api/status.ts';
import { toYaml } from '../../src/api/yaml.ts';
import { EVENTS } from '../../src/kube/resources.ts';
import { eventually } from './eventually.ts';
import type { FileChange, GitRepository } from './git-repository.ts';
import type { Tenant } from './tenant.ts';

/** Files to change, or the objects that are to be the whole of `app.yaml`. */
export type Content = Record<string, FileChange> | KubeObject[];

export function filesOf(content: Content): Record<string, FileChange> {
  return Array.isArray(content) ? { 'app.yaml': content.map(toYaml).join('---\n') } : content;
}

/** An App and its repository. Each wait is for the App's newest generation and the last commit that was pushed. */
export class TestApp {
  revision: string | undefined;

  constructor(
    private readonly tenant: Tenant,
    readonly manifest: KubeObject,
    readonly repository: GitRepository,
  ) {}

  async push(content: Content): Promise<this> {
    this.revision = await this.repository.commit(filesOf(content));
    return this;
  }

  /** Pushes, and waits for success. */
  async deploy(content: Content): Promise<AppStatus> {
    return (await this.push(content)).succeeded();
  }

  /** Makes the agent go over the App once more, so that what it has not done by then it will not do. */
  barrier(): Promise<AppStatus> {
    return this.deploy({ 'NOTES.txt': this.revision ?? '' });
  }

  async get(): Promise<App> {
    return (await this.tenant.live(this.manifest)) as App;
  }

  async scopes(): Promise<string[] | undefined> {
    return recordOf(await this.get())?.scopes;
  }

  async change(spec: JsonMap): Promise<this> {
    await this.tenant.patch(this.manifest, { spec });
    return this;
  }

  /** Waits until the status has a condition like this one. */
  condition(like: Partial<Condition>, revision: 'applied' | 'attempted' | 'any' = 'any'): Promise<AppStatus> {
    return this.until((status) => {
      const found = status.conditions?.find(({ type }) => type === like.type);
      expect(found, status.friendlyDescription).toMatchObject(like);
      if (revision !== 'any' && this.revision !== undefined) expect(status[`${revision}Revision`]).toBe(this.revision);
    });
  }

  until(check: (status: AppStatus) => void): Promise<AppStatus> {
    let app: App | undefined;
    return eventually(async () => {
      app = this.tenant.newestOf(app ?? (await this.get()));
      const { metadata, status = {} } = app;
      expect(status.observedGeneration, status.friendlyDescription).toBe(metadata.generation);
      check(status);
      return status;
    });
  }

  succeeded(): Promise<AppStatus> {
    return this.condition({ type: 'ReconcileSucceeded' }, 'applied');
  }

  ready(): Promise<AppStatus> {
    return this.condition({ type: 'Ready', status: 'True' }, 'applied');
  }

  /** Resolves with the message. */
  async failed(reason: string, revision: 'attempted' | 'any' = 'attempted'): Promise<string> {
    return (await this.condition({ type: 'ReconcileFailed', reason }, revision)).usefulErrorMessage ?? '';
  }

  describes(pattern: RegExp): Promise<AppStatus> {
    return this.until(({ friendlyDescription }) => expect(friendlyDescription).toMatch(pattern));
  }

  /** Each as `Reason: message`. */
  async events(): Promise<string[]> {
    const fieldSelector = `involvedObject.kind=App,involvedObject.name=${this.manifest.metadata.name}`;
    const events = await this.tenant.client.list(EVENTS, { namespace: this.tenant.namespace, fieldSelector });
    return events.map((event) => `${textAt(event, 'reason') ?? ''}: ${textAt(event, 'message') ?? ''}`);
  }

  async event(pattern: RegExp): Promise<void> {
    await eventually(async () => expect(await this.events()).toContainEqual(expect.stringMatching(pattern)));
  }

  /** Deletes the App, and waits until it is gone. */
  async remove(): Promise<void> {
    await this.tenant.delete(this.manifest);
    await this.tenant.gone(this.manifest);
  }
}
