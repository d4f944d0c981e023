import { textAt } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { PARALLEL_OBJECTS } from '../../../../apply/context.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import type { KubeClient } from '../../../../kube/client.ts';
import { ignoreCodes } from '../../../../kube/errors.ts';
import { CLAIMS, VOLUMES } from '../../../../kube/resources.ts';
import type { Teardown } from './survey.ts';

const UNKNOWN = 'its data may be lost: you may not read its volume';

/** Says, for each claim and volume that goes, what becomes of its data. */
export async function noteVolumes({ context, prospects }: Teardown): Promise<void> {
  if (context === undefined) return;
  const going = prospects.filter(
    ({ fate, object }) => fate === 'goes' && [CLAIMS.kind, VOLUMES.kind].includes(kindKeyOf(object)),
  );
  await mapLimited(going, PARALLEL_OBJECTS, async (prospect) => {
    const data = (await ignoreCodes([403], describeData(context.cluster.client, prospect.object))) ?? UNKNOWN;
    prospect.why = prospect.why === undefined ? data : `${prospect.why}; ${data}`;
  });
}

async function describeData(client: KubeClient, { kind, metadata }: KubeObject): Promise<string> {
  const name = kind === VOLUMES.kind ? metadata.name : textAt(await client.get(CLAIMS, metadata), 'spec', 'volumeName');
  const volume = name ? await client.get(VOLUMES, { name }) : undefined;
  if (volume === undefined) return 'it has no volume';
  const policy = textAt(volume, 'spec', 'persistentVolumeReclaimPolicy');
  return `the data of the volume ${name} ${policy === 'Retain' ? 'is retained' : 'IS LOST'}`;
}
