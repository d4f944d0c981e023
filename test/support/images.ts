import { textAt, type JsonMap } from '../../src/api/json.ts';
import { Artifacts } from './servers/registry-double.ts';
import { answerWith } from './servers/web.ts';

/** Templates whose ConfigMap `map` holds the tag that `imageTag` chose, after `prefix`. */
export function showingTag(prefix = ''): Record<string, string> {
  const data = `{key: "${prefix}{{ values.image.tag }}", digest: "{{ values.image.digest }}"}`;
  return { 'map.yaml.njk': `{apiVersion: v1, kind: ConfigMap, metadata: {name: map}, data: ${data} }` };
}

export interface Images {
  /** The entry of `valuesFrom` that gives the highest version as `image`. */
  entry: { imageTag: JsonMap };
  /** Returns the image as history names it. */
  push(tag: string): string;
}

/** A repository that costs no process, for tests that are about what the agent does with an image. */
export async function startImages(): Promise<Images> {
  const artifacts = new Artifacts();
  const tags: string[] = [];
  const origin = await answerWith((request, response) =>
    request.url?.includes('/tags/list') ? response.end(JSON.stringify({ tags })) : artifacts.serve(request, response),
  );
  const url = `${new URL(origin).host}/shop`;
  return {
    entry: { imageTag: { url, semver: '>=1.0.0', targetPath: 'image' } },
    push(tag) {
      tags.push(tag);
      return `${url}:${tag}@${textAt(artifacts.addFile(tag, tag), 'digest')}`;
    },
  };
}
