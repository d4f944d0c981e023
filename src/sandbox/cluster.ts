import { installManifests } from '../host/manifests.ts';
import { install } from '../kube/install.ts';
import { startControlPlane, type ControlPlane, type ControlPlaneOptions } from './control-plane.ts';
import { startFakeKubelet } from './fake-kubelet.ts';

/** A control plane with the fake kubelet and all of `deploy/` but the Deployment, ready for `startAgentProcess`. */
export async function startCluster(options: ControlPlaneOptions): Promise<ControlPlane> {
  const plane = await startControlPlane(options);
  const kubelet = startFakeKubelet(plane.access);
  const stop = async (): Promise<void> => {
    await kubelet.stop();
    await plane.stop();
  };
  try {
    const objects = installManifests().filter(({ kind }) => kind !== 'Deployment');
    await install(plane.client, objects);
  } catch (error) {
    await stop();
    throw error;
  }
  return { ...plane, stop };
}
