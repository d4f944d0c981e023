import type { AdoptedRelease, ReleaseName } from '../../api/helm-release.ts';
import { annotationOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';

const NAME = /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/;

/** The release that Helm's marks on a live object name. */
export function helmReleaseOf(live: KubeObject): AdoptedRelease | undefined {
  const { labels = {}, namespace } = live.metadata;
  const release = validName(
    annotationOf(live, 'meta.helm.sh/release-name'),
    annotationOf(live, 'meta.helm.sh/release-namespace') ?? namespace,
  );
  const flux = validName(labels['helm.toolkit.fluxcd.io/name'], labels['helm.toolkit.fluxcd.io/namespace']);
  return release && { ...release, ...(flux && { flux }) };
}

/** Both names go into label selectors and paths. */
function validName(name = '', namespace = ''): ReleaseName | undefined {
  return NAME.test(name) && NAME.test(namespace) ? { name, namespace } : undefined;
}
