import { commitStatus } from './commit-status.ts';

export const gitea = commitStatus({
  forge: 'gitea',
  root: 'api/v1',
  needs: 'has the scope write:repository',
  body: ({ state, name, description }) => ({ state, context: name, description }),
});
