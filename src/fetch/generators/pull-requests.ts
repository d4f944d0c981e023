import { clip } from '../../api/clip.ts';
import type { Answer } from '../../api/generated.ts';
import { repositoryOf } from '../../api/repository-url.ts';
import type { GeneratorSpec } from '../../api/spec/generators.ts';
import { repositoryApis } from '../git/repository-api.ts';
import { identityOf } from '../net/access.ts';
import { secretIn } from '../net/secret.ts';
import type { SourceContext } from '../source.ts';
import type { Generator } from './generator.ts';
import type { PullRequest } from './pull-requests/forges.ts';
import { PullRequestsRemote } from './pull-requests/remote.ts';

const MAX_ITEM_LENGTH = 120;

export function openPullRequests(
  { provider, url, secretRef, labels = [], allowForks = false }: GeneratorSpec<'pullRequests'>,
  { remotes, references, subscription }: SourceContext,
): Generator {
  const use = { http: remotes.services.http, permission: 'pull_requests' } as const;
  const apis = repositoryApis(provider, url, secretIn(secretRef, references), use);
  const identity = ['pullRequests', provider, apis.map(({ access }) => identityOf(access))];
  const shared = remotes.getPolled('http', identity, (context) => new PullRequestsRemote(provider, apis, context));
  const watch = shared.poller.watch({ labels, allowForks }, subscription);
  shared.acquire(watch);
  const conditions = [...labels.map((label) => `label ${label}`), ...(allowForks ? ['forks too'] : [])];
  const query = withoutControls([repositoryOf(url), ...conditions].join(', '));
  let last: { id: string; answer: Answer } | undefined;
  return {
    async answer({ signal }) {
      const { id, pullRequests } = await shared.poller.resolve(watch, signal);
      if (last?.id !== id) last = { id, answer: { value: pullRequests, query, items: pullRequests.map(itemOf) } };
      return last.answer;
    },
    poll() {
      shared.remote.expectChange();
      return shared.poller.pollNow();
    },
    close() {
      shared.poller.unwatch(watch);
      shared.release(watch);
    },
  };
}

function itemOf({ number, branch, title }: PullRequest): string {
  return clip(withoutControls(`#${number} ${branch}: ${title}`), MAX_ITEM_LENGTH);
}

/** Anyone may write a title, so it must not bring line breaks, escape sequences or a change of direction to a terminal. */
function withoutControls(text: string): string {
  return text.replace(/[\p{C}\s]+/gu, ' ');
}
