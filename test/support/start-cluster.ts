import { startControlPlane, type ControlPlane, type ControlPlaneOptions } from '../../src/sandbox/control-plane.ts';
import { installWithoutDeployment } from '../../src/sandbox/dev-sandbox.ts';
import { startFakeKubelet } from '../../src/sandbox/fake-kubelet.ts';

/** A control plane with the fake kubelet and all of `deploy/` but the Deployment, ready for `startAgentProcess`. */
export async function startCluster(options: ControlPlaneOptions): Promise<ControlPlane> {
  const plane = await startControlPlane(options);
  const kubelet = startFakeKubelet(plane.client);
  const stop = async (): Promise<void> => {
    kubelet.stop();
    await plane.stop();
  };
  try {
    await installWithoutDeployment(plane.client);
  } catch (error) {
    await stop();
    throw error;
  }
  return { ...plane, stop };
}
