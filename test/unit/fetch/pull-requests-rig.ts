import type { Generated } from '../../../src/api/generated.ts';
import type { GeneratorSpec } from '../../../src/api/spec/generators.ts';
import type { PullRequest } from '../../../src/fetch/generators/pull-requests/forges.ts';
import { type Ask, HOUR, LOGIN, type Rig, referencesTo } from './rig.ts';

export type Query = Omit<GeneratorSpec<'pullRequests'>, 'targetPath' | 'secretRef'>;

export async function pullRequestsOf(
  { fetcher }: Rig,
  { provider, url, labels, allowForks }: Query,
  { subscriber, periodMs = 100 * HOUR, secret }: Ask = {},
): Promise<Generated & { value: PullRequest[] }> {
  const spec = { provider, url, labels, allowForks, targetPath: 'pulls', ...(secret && { secretRef: LOGIN }) };
  const [generated] = await fetcher.generate(
    {
      generators: [{ kind: 'pullRequests', field: 'spec.valuesFrom[0].pullRequests', spec }],
      references: referencesTo(secret ?? {}, JSON.stringify(secret)),
      repository: undefined,
      clusterSecrets: [],
      signal: new AbortController().signal,
    },
    subscriber === undefined ? undefined : { subscriber, periodMs },
  );
  return generated as Generated & { value: PullRequest[] };
}

export async function numbersOf(rig: Rig, query: Query, ask?: Ask): Promise<number[]> {
  return (await pullRequestsOf(rig, query, ask)).value.map(({ number }) => number);
}

export function upTo(last: number): number[] {
  return Array.from({ length: last }, (_, index) => index + 1);
}
