import type { App } from '../../src/api/app.ts';
import type { AppSpecInput } from '../../src/api/spec/app.ts';
import type { GitRepository } from '../../test/support/git-repository.ts';
import type { Rig } from './rig.ts';
import type { Tenant } from './tenant.ts';

type Files = Record<string, string>;

const NAME = 'app';

/** One App, which is given an input and followed until it has done with it. */
export class Trial {
  private repository: GitRepository | undefined;
  private revision: string | undefined;

  constructor(
    readonly rig: Rig,
    readonly tenant: Tenant,
  ) {}

  /** The share of a limit that `--percent` asks for. */
  size(limit: number): number {
    return Math.ceil((limit * this.rig.options.percent) / 100);
  }

  /** Commits to the App's repository, which is made at the first call. */
  async commit(files: Files): Promise<GitRepository> {
    const repository = (this.repository ??= await this.rig.git.createRepository(this.tenant.namespace));
    this.revision = await repository.commit(files);
    return repository;
  }

  /** Creates the App, and waits for an outcome: `Succeeded`, or the reason of a failure. */
  async create(outcome: string, spec: Partial<AppSpecInput> = {}): Promise<void> {
    await this.tenant.createApp(NAME, '', { fetch: [{ git: { url: this.repository?.url ?? '' } }], ...spec });
    await this.reach(outcome);
  }

  async deploy(files: Files, outcome: string, spec?: Partial<AppSpecInput>): Promise<void> {
    await this.commit(files);
    await this.create(outcome, spec);
  }

  async push(files: Files, outcome: string): Promise<void> {
    await this.rig.agent.notify((await this.commit(files)).url);
    await this.reach(outcome, this.revision);
  }

  private async reach(expected: string, revision?: string): Promise<void> {
    const outcomeOf = ({ status }: App): string | undefined => {
      if (revision !== undefined && status?.attemptedRevision !== revision) return undefined;
      const ended = status?.conditions?.find(({ type }) => /^Reconcile(Succeeded|Failed)$/.test(type));
      return ended?.type === 'ReconcileSucceeded' ? 'Succeeded' : ended?.reason;
    };
    let last: App | undefined;
    await this.tenant.apps.until([NAME], (app) => outcomeOf((last = app)) !== undefined);
    if (last !== undefined && outcomeOf(last) === expected) return;
    throw new Error(`expected ${expected}, but got ${last && outcomeOf(last)}: ${last?.status?.friendlyDescription}`);
  }
}
