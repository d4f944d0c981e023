import { textAt } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { PARALLEL_OBJECTS } from '../../../../apply/context.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import type { KubeClient } from '../../../../kube/client.ts';
import { ignoreCodes } from '../../../../kube/errors.ts';
import { CLAIMS, VOLUMES } from '../../../../kube/resources.ts';
import { nameOf } from '../../../output/format.ts';
import type { Teardown } from './survey.ts';

const UNKNOWN = 'its data may be lost: you may not read its volume';

/** Says what becomes of the data of each claim and volume that goes. Kubernetes deletes a kept volume with its data. */
export async function settleVolumes(teardowns: readonly Teardown[]): Promise<void> {
  const storage = teardowns.flatMap(({ context, previews }) =>
    previews
      .filter(({ object }) => [CLAIMS.kind, VOLUMES.kind].includes(kindKeyOf(object)))
      .flatMap((preview) => (context ? { preview, client: context.cluster.client } : [])),
  );
  const going = storage.filter(({ preview }) => preview.fate === 'goes');
  const claimOfLost = new Map<unknown, KubeObject>();
  await mapLimited(going, PARALLEL_OBJECTS, async ({ preview, client }) => {
    const describeData = async (): Promise<string> => {
      const volume = await volumeOf(client, preview.object);
      if (volume === undefined) return 'it has no volume';
      const isRetained = textAt(volume, 'spec', 'persistentVolumeReclaimPolicy') === 'Retain';
      if (!isRetained) claimOfLost.set(volume.metadata.uid, preview.object);
      return `the data of the volume ${volume.metadata.name} ${isRetained ? 'is retained' : 'IS LOST'}`;
    };
    const data = (await ignoreCodes([403], describeData())) ?? UNKNOWN;
    preview.why = preview.why === undefined ? data : `${preview.why}; ${data}`;
  });
  for (const { preview } of storage) {
    const claim = preview.fate === 'stays' && claimOfLost.get(preview.object.metadata.uid);
    if (claim) Object.assign(preview, { fate: 'goes', why: `it goes with ${nameOf(claim)}` });
  }
}

async function volumeOf(client: KubeClient, { kind, metadata }: KubeObject): Promise<KubeObject | undefined> {
  const name = kind === VOLUMES.kind ? metadata.name : textAt(await client.get(CLAIMS, metadata), 'spec', 'volumeName');
  return name ? client.get(VOLUMES, { name }) : undefined;
}
