// People steer an App through annotations. Each new value of one is a request.
import type { App } from './app.ts';
import { clip } from './clip.ts';
import { digestOf, textAt, type JsonMap } from './json.ts';
import { ANNOTATION, annotationOf, jsonAnnotationOf } from './marks.ts';
import type { ReleaseState } from './record.ts';

const MAX_REQUEST_LENGTH = 128;
/** How many values of each annotation are remembered. */
export const MAX_ANSWERS = 100;

/** These requests are acted on once. An approval is not among them: it counts whenever the change that it names waits. */
export type RequestName = keyof NonNullable<ReleaseState['answered']>;

/** The requests that can cause a deploy. */
const ATTRIBUTED = ['sync', 'approve', 'rollback', 'promote', 'resume'] as const;
export type AttributedRequest = (typeof ATTRIBUTED)[number];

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

/**
 * Adds to each request among the annotations of a patch who sent it. The name is stored with the request's value, so
 * that it counts for no later request. Without `user`, an earlier name is removed.
 */
export function withRequester(annotations: JsonMap, user: string | undefined): JsonMap {
  const requesters = ATTRIBUTED.flatMap((name): [string, string | null][] => {
    const request = annotations[ANNOTATION[name]];
    if (request === undefined) return [];
    return [[requesterAnnotation(name), user && request !== null ? JSON.stringify({ user, request }) : null]];
  });
  return { ...annotations, ...Object.fromEntries(requesters) };
}

/** The user whom the client named for the App's present request. */
export function requesterOf(app: Pick<App, 'metadata'>, name: AttributedRequest): string | undefined {
  const stated = jsonAnnotationOf(app, requesterAnnotation(name));
  return textAt(stated, 'request') === (annotationOf(app, ANNOTATION[name]) ?? '') ? textAt(stated, 'user') : undefined;
}

export function requesterAnnotation(name: AttributedRequest): string {
  return `${ANNOTATION[name]}-by`;
}
