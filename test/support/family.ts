import type { JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { toYaml } from '../../src/api/yaml.ts';
import type { FileChange, GitRepository } from './git-repository.ts';
import type { Tenant } from './tenant.ts';
import type { TestApp } from './test-app.ts';

/** For each folder: its objects, or its files, or null to delete it. */
export type Folders = Record<string, KubeObject[] | Record<string, FileChange> | null>;

/** One repository with a parent App in the folder `root`, whose children deploy other folders. */
export class Family {
  readonly parent: TestApp;
  private readonly apps: TestApp[] = [];

  private constructor(
    private readonly tenant: Tenant,
    readonly repository: GitRepository,
    spec: JsonMap,
  ) {
    this.parent = this.app('root', 'root', spec);
  }

  static async of(tenant: Tenant, parentSpec: JsonMap = {}): Promise<Family> {
    return new Family(tenant, await tenant.repository('family'), parentSpec);
  }

  /** An App that deploys a folder. It exists once its manifest is in `root`. */
  app(name: string, folder = name, spec: JsonMap = {}): TestApp {
    const fetch = [{ git: { url: this.repository.url, subPath: folder } }];
    const app = this.tenant.handle(name, this.repository, { fetch, ...spec });
    this.apps.push(app);
    return app;
  }

  /** Makes one commit, which each App's waits are then for. */
  async push(folders: Folders): Promise<void> {
    const files = Object.entries(folders).flatMap(([folder, content]): [string, FileChange][] => {
      if (content === null) return [[folder, null]];
      const named = Array.isArray(content) ? { 'app.yaml': content.map(toYaml).join('---\n') } : content;
      return Object.entries(named).map(([name, change]) => [`${folder}/${name}`, change]);
    });
    const revision = await this.repository.commit(Object.fromEntries(files));
    for (const app of this.apps) app.revision = revision;
  }

  /** Makes the first commit, and waits until the parent has deployed it. */
  async install(folders: Folders): Promise<void> {
    await this.push(folders);
    await this.tenant.create(this.parent.manifest);
    await this.parent.succeeded();
  }
}
