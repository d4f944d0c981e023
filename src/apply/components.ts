import type { KubeObject } from '../api/object.ts';
import type { Component, Notice } from '../api/status.ts';
import { describeTerminating } from './health/health.ts';
import type { StepResult } from './hooks/step.ts';
import type { ObjectResult } from './live/tracked.ts';
import type { PlannedObject } from './plan/plan.ts';
import type { Fate } from './removal/fate.ts';
import type { Owned } from './removal/find.ts';

export function nameOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): Omit<Notice, 'message'> {
  return { apiVersion, kind, namespace, name };
}

export function componentOf([{ manifest }, { health }]: readonly [PlannedObject, ObjectResult]): Component {
  // A spread takes several times as long, and each run does this for every object.
  return Object.assign(nameOf(manifest), { health: health.state, message: health.message });
}

export function terminatingComponent({ object }: Owned): Component & Notice {
  return { ...nameOf(object), health: 'Progressing', message: describeTerminating(object) };
}

export function abandonedComponent({ object }: Owned): Component {
  return { ...nameOf(object), health: 'Progressing', message: 'the hook was given up, and has not stopped' };
}

export function deferredNotice({ object, why = '' }: Fate): Notice {
  return { ...nameOf(object), message: why };
}

export function runningComponent({ object, health }: StepResult): Component {
  const cause = health.message === undefined || health.message === 'it has not finished' ? '' : `: ${health.message}`;
  return { ...nameOf(object), health: health.state, message: `the hook has not finished${cause}` };
}
