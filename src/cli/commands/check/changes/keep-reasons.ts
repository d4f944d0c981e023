import { APP_KIND, GROUP } from '../../../../api/app.ts';
import { ANNOTATION, annotationOf } from '../../../../api/marks.ts';
import { idOf, kindKey } from '../../../../api/object.ts';
import { applyOptionsOf } from '../../../../api/spec/deploy.ts';
import { CRD_KIND, NAMESPACE_KIND, protectionOf } from '../../../../apply/protection.ts';
import { accountUsername, rightsOf } from '../../../../apply/rights.ts';
import type { CheckedApp, PlacedObject } from '../apps.ts';

/** Why an App keeps an object. `leftovers` are those of a prune, which spares the App's own rights. A teardown does not. */
export function keepReasonsOf(
  app: CheckedApp,
  leftovers: readonly PlacedObject[],
): (object: PlacedObject) => string | undefined {
  const {
    manifest: { metadata },
    spec,
    home,
    target,
  } = app;
  const username = accountUsername({ namespace: metadata.namespace, name: spec?.serviceAccountName ?? '' });
  const rights = new Set(
    rightsOf(
      { username, groups: [] },
      leftovers.map(({ manifest }) => manifest),
    ),
  );
  const own = [
    `${APP_KIND}/${metadata.namespace}/${metadata.name}`,
    `${NAMESPACE_KIND}//${metadata.namespace}`,
    `${CRD_KIND}//apps.${GROUP}`,
  ];
  return ({ manifest, key }) => {
    const protection = protectionOf(manifest);
    if (!applyOptionsOf(spec ?? {}).prune) return 'the App has prune: false';
    if (leftovers.length === 0 && spec?.noopDelete) return 'the App has noopDelete';
    if (protection.verdict === 'keep') return protection.why;
    if (home !== target) return undefined;
    if (own.includes(key))
      return kindKey(idOf(manifest)) === APP_KIND ? 'it is the App itself' : 'it holds the App itself';
    return rights.has(manifest) && annotationOf(manifest, ANNOTATION.prune) !== 'true'
      ? "the App's own rights rest on it"
      : undefined;
  };
}
