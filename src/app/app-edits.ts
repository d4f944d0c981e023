import { appKey, type App } from '../api/app.ts';
import { Failure } from '../api/failure.ts';
import { AGENT_FIELD_MANAGER, ANNOTATION, annotationOf, FINALIZER } from '../api/marks.ts';
import type { ObjectMeta } from '../api/object.ts';
import type { DeployRecord } from '../api/record.ts';
import type { KubeClient } from '../kube/client.ts';
import { ApiError, hasCode } from '../kube/errors.ts';
import { APPS } from '../kube/resources.ts';
import type { AppStore } from './services/app-store.ts';

const MAX_TRIES = 5;

/** The App is no longer the one that the run began with. */
export class Superseded extends Error {
  override readonly name = 'Superseded';
}

/** One run's reads and writes of its own App. Each holds only while the App is as the run knows it. */
export class AppEdits {
  private record: string | undefined;
  private confirmed: Promise<unknown> | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly store: AppStore,
    private readonly app: App,
  ) {
    this.record = annotationOf(app, ANNOTATION.record);
  }

  async confirm(): Promise<void> {
    await (this.confirmed ??= this.read());
  }

  async saveRecord(record: DeployRecord): Promise<void> {
    const text = JSON.stringify(record);
    await this.edit('record what it deploys', ({ finalizers = [] }) => ({
      annotations: { [ANNOTATION.record]: text },
      finalizers: [...new Set([...finalizers, FINALIZER])],
    }));
    this.record = text;
  }

  removeFinalizer(): Promise<void> {
    return this.edit('remove its finalizer', ({ finalizers = [] }) => ({
      finalizers: finalizers.filter((name) => name !== FINALIZER),
    }));
  }

  private async edit(purpose: string, change: (metadata: ObjectMeta) => Partial<ObjectMeta>): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        const { metadata } = tries === 1 ? this.check(this.store.get(appKey(this.app.metadata))) : await this.read();
        const patch = { metadata: { ...change(metadata), resourceVersion: metadata.resourceVersion } };
        return this.store.update(await this.client.patch(APPS, metadata, patch, { fieldManager: AGENT_FIELD_MANAGER }));
      } catch (error) {
        if (hasCode(error, 404, 409) && tries < MAX_TRIES) continue;
        if (!(error instanceof ApiError)) throw error;
        const cause = `the agent cannot ${purpose}: ${error.message}`;
        throw new Failure({ stage: 'access', reason: 'AppNotWritable', where: 'the App', cause });
      }
    }
  }

  private async read(): Promise<App> {
    const app = await this.client.get<App>(APPS, this.app.metadata);
    if (app !== undefined) this.store.update(app);
    return this.check(app);
  }

  private check(app: App | undefined): App {
    const { uid, generation } = this.app.metadata;
    if (app === undefined || app.metadata.uid !== uid || app.metadata.generation !== generation) throw new Superseded();
    if (annotationOf(app, ANNOTATION.record) !== this.record) throw new Superseded();
    return app;
  }
}
