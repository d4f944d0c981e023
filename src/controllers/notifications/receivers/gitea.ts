import { commitStatus } from './commit-status.ts';

export const gitea = commitStatus({
  forge: 'gitea',
  root: 'api/v1',
  needs: 'has the scope write:repository',
  body: ({ state, name, description, url }) => ({ state, context: name, description, target_url: url }),
});
