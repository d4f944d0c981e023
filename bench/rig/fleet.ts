import type { GitRepository } from '../../test/support/git-repository.ts';
import { folderOf, foldersOf, namesOf } from '../workload.ts';
import { defineSites, SITE_FOLDER, SITES } from './definition.ts';
import type { Rig } from './rig.ts';
import { Tenant } from './tenant.ts';
import { inParallel } from './timing.ts';

export interface Source {
  repository: GitRepository;
  /** The Apps that deploy from it. */
  names: string[];
}

/** One tenant's many Apps or instances, and their repositories. */
export class Fleet {
  private changes = 0;

  private constructor(
    readonly rig: Rig,
    readonly tenant: Tenant,
    readonly names: readonly string[],
    readonly sources: readonly Source[],
  ) {}

  /** Fills the repositories. No App exists yet. */
  static async prepare(rig: Rig): Promise<Fleet> {
    const { apps, instances, repoPerApp, templates } = rig.options;
    const all = namesOf(apps);
    const sources: Source[] = [];
    await inParallel(repoPerApp ? all.map((name) => [name]) : [all], async (names) => {
      const repository = await rig.git.createRepository(repoPerApp ? names.join() : 'fleet');
      await repository.commit(foldersOf(instances ? [SITE_FOLDER] : names, { templates }));
      sources.push({ repository, names });
    });
    return new Fleet(rig, await Tenant.create(rig, 'fleet', instances ? SITES : undefined), all, sources);
  }

  async startAgent(): Promise<void> {
    await this.rig.agent.start();
    for (const { repository } of this.rig.options.instances ? this.sources : []) {
      await defineSites(this.tenant, repository.url);
    }
  }

  createApps(): Promise<void> {
    const apps = this.sources.flatMap(({ repository, names }) => names.map((name) => ({ name, url: repository.url })));
    return inParallel(apps, ({ name, url }) =>
      this.rig.options.instances ? this.tenant.create(SITES, name, { spec: {} }) : this.tenant.createApp(name, url),
    );
  }

  /** Commits a change to one App's Deployment, with no webhook. For an instance, edits its spec and commits a note. */
  async change(name: string): Promise<Source & { version: string; revision: string }> {
    const source = this.sources.find(({ names }) => names.includes(name));
    if (source === undefined) throw new Error(`the fleet has no App ${name}`);
    const version = `v${++this.changes}`;
    const { cluster, options } = this.rig;
    const files = options.instances ? { NOTES: version } : folderOf(name, { templates: options.templates, version });
    const revision = await source.repository.commit(files);
    const instance = { namespace: this.tenant.namespace, name };
    if (options.instances) await cluster.client.patch(SITES, instance, { spec: { version } });
    return { ...source, version, revision };
  }
}
