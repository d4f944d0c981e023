// The Jobs and Pods of hooks and plans, as the App's record has them. It outlasts a delete policy and a TTL.
import type { App } from '../api/app.ts';
import { readableRecordOf } from '../api/record.ts';
import type { TreeNode } from '../api/view.ts';

const KINDS: Readonly<Record<string, Pick<TreeNode, 'apiVersion' | 'kind'>>> = {
  'Job.batch': { apiVersion: 'batch/v1', kind: 'Job' },
  Pod: { apiVersion: 'v1', kind: 'Pod' },
};

/** The steps of the last hooks of each event, and of the last plan, that have ended. The agent has masked `message`. */
export function endedStepsOf(app: App | undefined): TreeNode[] {
  const runs = Object.values((app && readableRecordOf(app)?.runs) ?? {});
  return runs.flatMap(({ name: run, done, failure }) =>
    [...done, ...(failure ? [failure.key] : [])].flatMap((key): TreeNode[] => {
      const [kind = '', namespace, name = ''] = key.split('/');
      const type = KINDS[kind];
      const message = key === failure?.key ? failure.cause : undefined;
      const health = message === undefined ? 'Healthy' : 'Failed';
      return type ? [{ ...type, namespace, name, health, message, role: 'hook', info: run, children: [] }] : [];
    }),
  );
}
