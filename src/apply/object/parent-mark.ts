import { APP_KIND } from '../../api/app.ts';
import { revisionBehind } from '../../api/cause.ts';
import { ANNOTATION, annotationOf, withAnnotation } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import type { Target } from './task.ts';

/**
 * Tells a child App which deploy of its parent changed it. The mark is no part of the digest, so it goes only into a
 * write that happens anyway. A correction of drift keeps the mark that `live` has.
 */
export function withParentMark({ context, planned }: Target, manifest: KubeObject, live?: KubeObject): KubeObject {
  const [deploy] = context.store.record.deploys ?? [];
  if (kindKeyOf(manifest) !== APP_KIND || deploy === undefined) return manifest;
  if (deploy.phase === 'Deployed' || (live && annotationOf(live, ANNOTATION.digest) === planned.digest)) {
    const kept = live && annotationOf(live, ANNOTATION.parent);
    return kept === undefined ? manifest : withAnnotation(manifest, ANNOTATION.parent, kept);
  }
  const { number, kind, revision, causes } = deploy;
  const mark = { number, ...(kind === 'rollback' ? { revision } : revisionBehind(causes)) };
  return withAnnotation(manifest, ANNOTATION.parent, JSON.stringify(mark));
}
