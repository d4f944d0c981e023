import type { App } from '../../api/app.ts';
import { ANNOTATION, annotationOf, PLAN_NAME } from '../../api/marks.ts';
import { readableRecordOf } from '../../api/record.ts';
import { isAnswered } from '../../api/requests.ts';
import { failure, refuse, type Action } from './action.ts';

export const run: Action = {
  name: 'run',
  plan(app, { plan = '' }) {
    const { metadata, spec, status: { plan: last } = {} } = app;
    if (!PLAN_NAME.test(plan)) return refuse("a plan's name has up to 63 lower-case letters, digits, dots and dashes");
    if (metadata.deletionTimestamp !== undefined) return refuse('the App is being deleted');
    if (spec.paused || spec.canceled) return refuse('the App is paused or canceled, and runs no plan');
    if (last?.state === 'Running' && last.id === annotationOf(app, ANNOTATION.run)) {
      return refuse(`the plan ${last.name} is still running. To abandon it, remove the annotation ${ANNOTATION.run}`);
    }
    return {
      title: `Run the plan ${plan}`,
      effects: [`The objects marked ${ANNOTATION.plan}: ${plan} are run once, in order, with the App's account.`],
      pinned: { plan },
      change: (id) => ({ annotations: { [ANNOTATION.run]: `${plan}/${id}` } }),
    };
  },
  progress(requested, app) {
    const id = annotationOf(requested, ANNOTATION.run) ?? '';
    if (annotationOf(app, ANNOTATION.run) !== id) {
      return { lines: [], result: failure('the request was replaced or removed') };
    }
    const { plan, usefulErrorMessage } = app.status ?? {};
    if (plan?.id !== id) {
      if (isOvertaken(app, id)) return { lines: [], result: failure(OVERTAKEN) };
      return { lines: usefulErrorMessage ? [`the App has failed: ${usefulErrorMessage}`] : [] };
    }
    const started = plan.steps.filter(({ state }) => state !== 'Pending');
    const lines = started.map(({ kind, name, state }) => `${kind} ${name}: ${state}`);
    if (plan.state === 'Failed') return { lines, result: failure(`plan ${plan.name} failed: ${plan.message ?? ''}`) };
    if (plan.message) lines.push(plan.message);
    if (plan.state !== 'Succeeded') return { lines };
    return { lines, result: { result: 'Succeeded', message: `plan ${plan.name} succeeded` } };
  },
};

const OVERTAKEN =
  "the plan has ended, and the agent has started promotion.plan since. See the App's Events for the result";

/** The status shows only the newest plan, so the end of the one that was asked for will no longer appear there. */
function isOvertaken(app: App, id: string): boolean {
  const record = readableRecordOf(app);
  const newest = record?.runs?.plan;
  return record !== undefined && isAnswered(record, 'run', id) && newest?.ofDeploy !== undefined;
}
