import { startControlPlane, type ControlPlane, type ControlPlaneOptions } from '../../src/sandbox/control-plane.ts';
import { installWithoutDeployment } from '../../src/sandbox/dev-sandbox.ts';
import { startFakeKubelet } from '../../src/sandbox/fake-kubelet.ts';

/** Under a test's light load, Go would spend much of its time waking idle threads. */
const ONE_THREAD = { GOMAXPROCS: '1' };

/** A control plane with the fake kubelet, in which nothing of Towline is installed. */
export async function startEmptyCluster(options: ControlPlaneOptions): Promise<ControlPlane> {
  const plane = await startControlPlane({ env: ONE_THREAD, ...options });
  const kubelet = startFakeKubelet(plane.client);
  const stop = (): Promise<void> => {
    kubelet.stop();
    return plane.stop();
  };
  return { ...plane, stop };
}

/** The same with all of `deploy/` but the Deployment, ready for `startAgentProcess`. */
export async function startCluster(options: ControlPlaneOptions): Promise<ControlPlane> {
  const plane = await startEmptyCluster(options);
  try {
    await installWithoutDeployment(plane.client);
  } catch (error) {
    await plane.stop();
    throw error;
  }
  return plane;
}
