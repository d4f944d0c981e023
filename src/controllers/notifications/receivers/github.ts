import { commitStatus } from './commit-status.ts';

export const github = commitStatus({
  forge: 'github',
  root: 'api/v3',
  needs: 'may write commit statuses',
  // GitHub has no neutral state, and a success would claim a deploy.
  body: ({ state, name, description, url }) => ({
    state: state === 'skipped' ? 'error' : state,
    context: name,
    description,
    target_url: url,
  }),
});
