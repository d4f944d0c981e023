import { textAt, valueAt, type JsonMap } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import type { KubeClient } from '../kube/client.ts';
import { Informer } from '../kube/informer.ts';
import { CLAIMS, VOLUMES } from '../kube/resources.ts';

/** A fake provisioner: each claim that names no volume gets one, with no storage behind it. */
export function startFakeProvisioner(client: KubeClient): { stop(): void } {
  return new Informer(client, CLAIMS, {
    onChange({ after: claim }) {
      // The volume may already exist. After any other failure the claim stays unbound, which its App reports.
      if (claim && !textAt(claim, 'spec', 'volumeName'))
        client.create(VOLUMES, volumeFor(claim)).catch(() => undefined);
    },
  });
}

function volumeFor(claim: KubeObject): KubeObject {
  const { namespace, name, uid } = claim.metadata;
  const { accessModes, storageClassName, volumeMode, resources } = claim.spec as JsonMap;
  const spec = {
    accessModes,
    storageClassName,
    volumeMode,
    capacity: valueAt(resources, 'requests'),
    claimRef: { namespace, name, uid },
    csi: { driver: 'stand-in.towline.dev', volumeHandle: uid },
  };
  return { apiVersion: VOLUMES.apiVersion, kind: VOLUMES.kind, metadata: { name: `pvc-${uid}` }, spec };
}
