import { commitStatus } from './commit-status.ts';

export const github = commitStatus({
  forge: 'github',
  root: 'api/v3',
  needs: 'may write commit statuses',
  body: ({ state, name, description, url }) => ({ state, context: name, description, target_url: url }),
});
