import type { App } from '../../api/app.ts';
import { AGENT_FIELD_MANAGER, ANNOTATION, LABEL } from '../../api/marks.ts';
import { repositoryOf } from '../../api/repository-url.ts';
import { originsOf } from '../../api/spec/origins.ts';
import type { KubeClient } from '../../kube/client.ts';
import { APPS } from '../../kube/resources.ts';

/** The repositories whose commits or pull requests an App follows. */
export function repositoriesOf({ spec }: App): string[] {
  return [...spec.fetch.map(({ git }) => git), ...originsOf(spec).map(({ pullRequests }) => pullRequests)].flatMap(
    (entry) => entry?.url ?? [],
  );
}

/** Ports are ignored, since a payload may name only the web port of a repository that an App fetches over SSH. */
export function appsFetching(urls: readonly string[], apps: Iterable<App>): App[] {
  const nameOf = (url: string): string => repositoryOf(url, { anyPort: true });
  const pushed = new Set(urls.map(nameOf));
  return [...apps].filter((app) => repositoriesOf(app).some((url) => pushed.has(nameOf(url))));
}

/** Asks the leaders that serve these Apps to poll. Annotating one App makes its leader poll for the whole shard. */
export async function forwardPush(client: KubeClient, apps: readonly App[]): Promise<void> {
  const onePerShard = new Map(apps.map((app) => [app.metadata.labels?.[LABEL.shard] || '', app]));
  const patch = { metadata: { annotations: { [ANNOTATION.pollRequested]: new Date().toISOString() } } };
  const options = { fieldManager: AGENT_FIELD_MANAGER };
  await Promise.all([...onePerShard.values()].map(({ metadata }) => client.patch(APPS, metadata, patch, options)));
}
