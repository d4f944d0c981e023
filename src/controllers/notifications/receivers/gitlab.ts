import { commitStatus } from './commit-status.ts';

export const gitlab = commitStatus({
  forge: 'gitlab',
  root: 'api/v4',
  needs: 'has the scope api and may run pipelines',
  body: ({ state, name, description, url }) => ({
    state: state === 'failure' ? 'failed' : state,
    name,
    description,
    target_url: url,
  }),
  // GitLab refuses to make a pending status pending again. After a final state it begins a new status.
  isRepeat: (body) => body.includes('Cannot transition status via :enqueue from :pending'),
});
