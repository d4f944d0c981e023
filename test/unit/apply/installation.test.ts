import { expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { Action } from '../../../src/api/marks.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { isStuck } from '../../../src/apply/hooks/stuck.ts';
import {
  afterStart,
  afterSuccess,
  mayDisplace,
  newRevision,
  whyNotDue,
  type InstallationState,
} from '../../../src/apply/installation/state.ts';
import { manifest } from '../../support/manifests.ts';

/** A letter is a deploy of those inputs, `modify` a plan and `delete` a teardown. With `!`, its Job fails. */
function actionsOf(story: string): string {
  let state: InstallationState | undefined;
  const ran: string[] = [];
  for (const event of story.split(' ')) {
    const [inputs = '', failure] = event.split('!');
    const actions: Action[] =
      inputs === 'delete' ? ['uninstall'] : inputs === 'modify' ? [inputs] : ['install', 'upgrade'];
    for (const action of actions) {
      if (whyNotDue(action, state, inputs) !== undefined) continue;
      ran.push(action);
      state = afterStart(state, { action, inputs, job: action, attempt: event, revision: '' });
      if (failure !== undefined) break;
      state = action === 'uninstall' ? undefined : afterSuccess(state);
    }
  }
  return ran.join(' ');
}

test.for([
  ['a a a', 'install'],
  ['a b b a', 'install upgrade upgrade'],
  ['a! a! b b', 'install install install'],
  ['a b! b b', 'install upgrade upgrade'],
  ['a b! a a', 'install upgrade upgrade'],
  ['a modify a modify! a', 'install modify modify'],
  ['a! modify a', 'install modify install'],
  ['a b! modify b', 'install upgrade modify upgrade'],
  ['delete', ''],
  ['a! delete', 'install uninstall'],
  ['a delete a', 'install uninstall install'],
  ['a delete! a', 'install uninstall upgrade'],
] as const)('%s runs: %s', ([story, expected]) => {
  expect(actionsOf(story)).toBe(expected);
});

const pod = (phase: string, reason?: string): KubeObject =>
  podWith({ phase, containerStatuses: [{ state: { waiting: { reason } } }] });
const podWith = (status: JsonMap): KubeObject => ({
  ...manifest('v1', 'Pod', 'a', { status }),
  metadata: { name: 'a', creationTimestamp: new Date(0).toISOString() },
});
const BAD_IMAGE = pod('Pending', 'ImagePullBackOff');
const UNSCHEDULED = podWith({ phase: 'Pending', conditions: [{ type: 'PodScheduled', status: 'False' }] });
const initializing = (state: JsonMap): KubeObject => podWith({ phase: 'Pending', initContainerStatuses: [{ state }] });

test.for<[string, Action, JsonMap, KubeObject[], number, boolean]>([
  ['is running', 'upgrade', { active: 1 }, [pod('Running')], 3600, false],
  ['has just ended', 'upgrade', { uncountedTerminatedPods: { succeeded: ['a'] } }, [], 3600, false],
  ['has a pod that may not be listed', 'upgrade', { active: 1 }, [], 3600, false],
  ['has only just been made', 'uninstall', { active: 1 }, [pod('Pending')], 5, false],
  ['waits for a volume', 'upgrade', { active: 1 }, [pod('Pending', 'ContainerCreating')], 11, true],
  ['cannot make its pod', 'upgrade', { uncountedTerminatedPods: {} }, [], 11, true],
  ['has no pod yet', 'upgrade', {}, [], 5, false],
  ['cannot be scheduled', 'upgrade', { active: 1 }, [UNSCHEDULED], 1, true],
  ['runs an init container', 'upgrade', { active: 1 }, [initializing({ running: {} })], 3600, false],
  ['has run an init container', 'upgrade', { active: 1 }, [initializing({ terminated: {} })], 3600, false],
  ['is between two tries', 'upgrade', { failed: 1 }, [pod('Failed')], 3600, false],
  ['cannot start its second try', 'upgrade', { active: 1, failed: 1 }, [pod('Failed'), BAD_IMAGE], 5, true],
  ['has one of two pods at work', 'upgrade', { active: 2 }, [pod('Running'), BAD_IMAGE], 3600, false],
  ['has more pods than were listed', 'upgrade', { active: 2 }, [BAD_IMAGE], 3600, false],
  ['has a bad image', 'uninstall', { active: 1 }, [pod('Pending', 'ImagePullBackOff')], 5, true],
  ['has a bad image', 'modify', { active: 1 }, [pod('Pending', 'ImagePullBackOff')], 3600, false],
])('whether an install that %s gives way to %s', ([, action, status, pods, seconds, expected]) => {
  const metadata = {
    name: 'a',
    creationTimestamp: new Date(0).toISOString(),
    annotations: { 'towline.dev/action': 'install' },
  };
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata, status };
  expect(mayDisplace(action, job) && isStuck(job, pods, seconds * 1000)).toBe(expected);
});

test('a revision is a ULID, which starts with its time', () => {
  // The time and its spelling are the example of the ULID specification.
  expect(newRevision(1469918176385)).toMatch(/^01ARYZ6S41[0-9A-HJKMNP-TV-Z]{16}$/);
  expect(newRevision(0)).not.toBe(newRevision(0));
});
