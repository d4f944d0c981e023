import { commitStatus } from './commit-status.ts';

export const gitlab = commitStatus({
  forge: 'gitlab',
  root: 'api/v4',
  needs: 'has the scope api and may run pipelines',
  body: ({ state, name, description }) => ({ state: state === 'failure' ? 'failed' : state, name, description }),
});
