import type { App } from '../../api/app.ts';
import { describeObject } from '../../api/object.ts';
import type { Alert, ObjectName, TreeNode } from '../../api/view.ts';
import { splitLog } from '../../api/wording.ts';
import { endedStepsOf } from '../steps.ts';
import { flatten } from './tree.ts';

/** Gives each failure the hook, step, workload or pod whose logs explain it, if its message has one. */
export function withCulprits(alerts: readonly Alert[], app: App | undefined, objects: readonly TreeNode[]): Alert[] {
  const steps = endedStepsOf(app).filter(({ health }) => health === 'Failed');
  const workloads = objects.filter(
    (node) => node.health !== 'Healthy' && flatten([node]).some(({ kind }) => kind === 'Pod'),
  );
  return alerts.map((alert) => {
    if (alert.tone !== 'failure') return alert;
    const text = alert.lines.join('\n');
    const words = ` ${splitLog(text)[0].replace(/[:,;]|\.(?=\s|$)/g, ' ')} `;
    const isNamed = ({ kind, namespace = '', name }: ObjectName): boolean =>
      words.includes(` ${describeObject({ kind, namespace, name })} `);
    // The message of a failed plan is that of its step.
    const culprit = [...steps, ...workloads].find(isNamed) ?? steps.find(({ message }) => message === text);
    if (culprit === undefined) return alert;
    // During a rollout, the lines of the healthy pods would bury those of the one that fails.
    const pod = workloads.includes(culprit) && culprit.role !== 'hook' ? podNamed(culprit, words) : undefined;
    const { apiVersion, kind, namespace, name } = pod ?? culprit;
    return { ...alert, logsOf: { apiVersion, kind, namespace, name } };
  });
}

function podNamed(workload: TreeNode, words: string): TreeNode | undefined {
  return flatten(workload.children).find(({ kind, name }) => kind === 'Pod' && words.includes(` ${name} `));
}
