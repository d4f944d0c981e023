import { appKey, type App } from '../../../api/app.ts';
import { provenOwnerOf } from '../../../api/marks.ts';
import { readableRecordOf } from '../../../api/record.ts';
import type { Siblings } from '../../../apply/siblings.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { ignoreCodes } from '../../../kube/errors.ts';
import { APPS } from '../../../kube/resources.ts';

/** A diff renders one App, so it can say only that an object may move. */
export function unrenderedSiblings(client: KubeClient, app: App | undefined): Siblings {
  const parent = app && provenOwnerOf(app);
  return {
    async revisionOf(key) {
      const [namespace, name = ''] = key.split('/');
      const other = app && (await ignoreCodes([403], client.get<App>(APPS, { namespace, name })));
      const ofOther = other && provenOwnerOf(other);
      const isRelated =
        key === parent || (ofOther !== undefined && [parent, app && appKey(app.metadata)].includes(ofOther));
      if (other === undefined || !isRelated) return undefined;
      return readableRecordOf(other)?.deploys?.[0]?.releaseRevision ?? 1;
    },
    recordsOfJob: () => [],
    manifestPaths: () => '',
    isWantedAgain: () => Promise.resolve(false),
    whyNotMoved: () => Promise.resolve(undefined),
    interestsIn: (objects) =>
      Promise.resolve(
        parent ? objects.map(() => ({ kind: 'unknown', why: `another child of ${parent} renders it` })) : [],
      ),
  };
}
