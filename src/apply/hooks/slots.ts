import { ANNOTATION, annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';

/** Where in an App's record the hooks of a deploy keep their progress. */
export const DEPLOY_SLOTS = ['pre', 'post', 'failure'] as const;
export const PLAN_SLOT = 'plan';

const MAX_ID_LENGTH = 128;

/** The id of the run that the App's annotation asks for. */
export function requestedPlanOf(app: Pick<KubeObject, 'metadata'>): string | undefined {
  return annotationOf(app, ANNOTATION.run)?.slice(0, MAX_ID_LENGTH);
}
