// People steer an App through annotations. Each new value of one is a request.
import type { App } from './app.ts';
import { clip } from './clip.ts';
import { digestOf } from './json.ts';
import { ANNOTATION, annotationOf } from './marks.ts';
import type { ReleaseState } from './record.ts';

const MAX_REQUEST_LENGTH = 128;
/** How many values of each annotation are remembered. */
export const MAX_ANSWERS = 100;

/** These requests are acted on once. An approval is not among them: it counts whenever the change that it names waits. */
export type RequestName = keyof NonNullable<ReleaseState['answered']>;

export function requestOf(app: Pick<App, 'metadata'>, name: RequestName | 'approve'): string | undefined {
  return clip(annotationOf(app, ANNOTATION[name]) ?? '', MAX_REQUEST_LENGTH) || undefined;
}

export function isAnswered({ answered }: ReleaseState, name: RequestName, value: string): boolean {
  return answered?.[name]?.includes(shortDigestOf(value)) ?? false;
}

export function withAnswer<S extends ReleaseState>(state: S, name: RequestName, value: string | undefined): S {
  if (value === undefined || isAnswered(state, name, value)) return state;
  const digests = [shortDigestOf(value), ...(state.answered?.[name] ?? [])].slice(0, MAX_ANSWERS);
  return { ...state, answered: { ...state.answered, [name]: digests } };
}

function shortDigestOf(value: string): string {
  // Towline 0.1 cut a long request for a plan without an ellipsis, so the last character does not count.
  return digestOf(value.slice(0, MAX_REQUEST_LENGTH - 1)).slice(0, 10);
}
