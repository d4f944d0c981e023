import { appKey, type App } from '../api/app.ts';
import { Failure } from '../api/failure.ts';
import { AGENT_FIELD_MANAGER, ANNOTATION, annotationOf } from '../api/marks.ts';
import type { ObjectMeta } from '../api/object.ts';
import { retry } from '../host/retry.ts';
import type { KubeClient } from '../kube/client.ts';
import { ApiError, hasCode } from '../kube/errors.ts';
import { APPS } from '../kube/resources.ts';
import type { AppStore } from './services/app-store.ts';

const ON_CONFLICT = { maxAttempts: 5, isRetriable: (error: unknown) => hasCode(error, 404, 409) };

/** The App's spec or record has changed since the run began, so the run must end. */
export class Superseded extends Error {
  override readonly name = 'Superseded';
}

/** Changes the metadata of a run's own App, on condition that the App is still as the run knows it. */
export class AppWriter {
  private record: string | undefined;
  private confirmed: Promise<unknown> | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly apps: AppStore,
    private readonly app: App,
  ) {
    this.record = annotationOf(app, ANNOTATION.record);
  }

  /** Asks the API server, once in a run. */
  async assertUnchanged(): Promise<void> {
    await (this.confirmed ??= this.read());
  }

  /** `purpose` completes the message "the agent cannot …". */
  async patch(purpose: string, change: (metadata: ObjectMeta) => Partial<ObjectMeta>): Promise<void> {
    try {
      const patched = await retry(ON_CONFLICT, async (attempt) => {
        const { metadata } = attempt === 1 ? this.check(this.apps.get(appKey(this.app.metadata))) : await this.read();
        const patch = { metadata: { ...change(metadata), resourceVersion: metadata.resourceVersion } };
        return this.client.patch(APPS, metadata, patch, { fieldManager: AGENT_FIELD_MANAGER });
      });
      this.record = annotationOf(patched, ANNOTATION.record);
      this.apps.update(patched);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const cause = `the agent cannot ${purpose}: ${error.message}`;
      throw new Failure({ stage: 'access', reason: 'AppNotWritable', where: 'the App', cause });
    }
  }

  private async read(): Promise<App> {
    const app = await this.client.get<App>(APPS, this.app.metadata);
    if (app !== undefined) this.apps.update(app);
    return this.check(app);
  }

  private check(app: App | undefined): App {
    const { uid, generation } = this.app.metadata;
    if (app === undefined || app.metadata.uid !== uid || app.metadata.generation !== generation) throw new Superseded();
    if (annotationOf(app, ANNOTATION.record) !== this.record) throw new Superseded();
    return app;
  }
}
