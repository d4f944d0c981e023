import { textAt, valueAt } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import type { KubeClient } from '../kube/client.ts';
import { Reflector } from '../kube/reflector.ts';
import { CLAIMS, VOLUMES } from '../kube/resources.ts';

/** A fake provisioner: each claim that names no volume gets one, with no storage behind it. */
export function startFakeProvisioner(client: KubeClient): { stop(): void } {
  // The volume may already exist. After any other failure the claim stays unbound, which its App reports.
  const provision = (claim: KubeObject, deleted = false): void => {
    if (!deleted && !textAt(claim, 'spec', 'volumeName'))
      client.create(VOLUMES, volumeFor(claim)).catch(() => undefined);
  };
  const listed = (claims: KubeObject[]): void => claims.forEach((claim) => provision(claim));
  return new Reflector(client, CLAIMS, {}, { transform: (claim) => claim, listed, changed: provision });
}

function volumeFor(claim: KubeObject): KubeObject {
  const { namespace, name, uid } = claim.metadata;
  const asked = ['accessModes', 'storageClassName', 'volumeMode'].map(
    (key) => [key, valueAt(claim, 'spec', key)] as const,
  );
  const spec = {
    ...Object.fromEntries(asked),
    capacity: valueAt(claim, 'spec', 'resources', 'requests'),
    claimRef: { namespace, name, uid },
    csi: { driver: 'stand-in.towline.dev', volumeHandle: uid },
  };
  return { apiVersion: VOLUMES.apiVersion, kind: VOLUMES.kind, metadata: { name: `pvc-${uid}` }, spec };
}
