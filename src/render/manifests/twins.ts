import { hash } from 'node:crypto';
import { annotationOf, ANNOTATION } from '../../api/marks.ts';
import { idOf, objectKey, type KubeObject } from '../../api/object.ts';
import { foreignHookOf } from '../../api/other-tools/hooks.ts';
import { wordsIn } from '../../api/other-tools/read.ts';
import type { PackedObject } from './output.ts';

/**
 * Keeps one of identical objects, and numbers the hooks that `generateName` gave one name. Hooks that never run together
 * take turns with the name, unless `isForTool`: a tool takes each name once.
 */
export function withoutTwins(objects: readonly PackedObject[], isForTool = false): PackedObject[] {
  const namesakes = new Map<string, { moments: Set<string>; count: number }>();
  const named = objects.map((object): PackedObject => {
    if (!object.isNameGenerated) return object;
    const manifest = JSON.parse(object.json) as KubeObject;
    const [key, moments] = [objectKey(idOf(manifest)), momentsOf(manifest)];
    const earlier = namesakes.get(key) ?? { moments: new Set(), count: 0 };
    const isShared = [...moments, ...earlier.moments].includes('sync hook') || isForTool;
    const collides = earlier.count > 0 && (isShared || moments.some((moment) => earlier.moments.has(moment)));
    namesakes.set(key, earlier);
    if (!collides) {
      for (const moment of moments) earlier.moments.add(moment);
      earlier.count ||= 1;
      return object;
    }
    manifest.metadata.name += `-${++earlier.count}`;
    return { ...object, json: JSON.stringify(manifest) };
  });
  const seen = new Set<string>();
  return named.filter(({ json, releaseNamespace = '' }) => {
    // The same manifest gives two objects in the namespaces of two releases, unless it is a CRD.
    const place = json.includes('"kind":"CustomResourceDefinition"') ? '' : releaseNamespace;
    // V8 hashes a long string by its length alone, which would make a set of the texts themselves quadratic.
    const digest = hash('sha256', json) + place;
    return !seen.has(digest) && seen.add(digest);
  });
}

/** The events and plans that run a hook or a step. */
function momentsOf(manifest: KubeObject): string[] {
  const own = [ANNOTATION.hook, ANNOTATION.plan].flatMap((mark) => wordsIn(annotationOf(manifest, mark)));
  const foreign = foreignHookOf(manifest)?.meanings ?? [];
  return own.length > 0 ? own : foreign.filter((meaning) => !['leave out', 'never run', 'test'].includes(meaning));
}
