import type { Environment } from '../../../host/subprocess.ts';
import type { DevSandbox } from '../../../sandbox/dev-sandbox.ts';
import { TourStage } from './tour-stage.ts';

/** Five pushes to the bundled example, and what the cluster makes of each. */
export async function runTour(sandbox: DevSandbox, env: Environment, signal: AbortSignal): Promise<void> {
  const stage = new TourStage(sandbox, env, signal);

  stage.step('Deploy. An App names a git repository, and the agent renders and applies what it holds.');
  await stage.git('ls-files');
  await stage.outcome('ReconcileSucceeded');
  await stage.kubectl('get', 'apps');
  await stage.kubectl('get', 'deployments,services,ingresses', '-l', 'towline.dev/app=hello');

  stage.step('Push a change. The agent polls the repository, and the cluster follows.');
  await stage.edit('values.yaml', 'replicas: 1', 'replicas: 3');
  await stage.push('Run three replicas');
  await stage.outcome('ReconcileSucceeded');
  await stage.kubectl('get', 'deployments');

  stage.step('Push a removal. What leaves git is pruned: here, the Ingress.');
  await stage.git('rm', '-q', 'ingress.yaml.njk');
  await stage.push('Remove the Ingress');
  await stage.outcome('ReconcileSucceeded');
  await stage.kubectl('get', 'deployments,services,ingresses', '-l', 'towline.dev/app=hello', '-o', 'name');

  stage.step('Push a mistake. The App says where it is, and the cluster stays as it was.');
  await stage.edit('deployment.yaml.njk', '{{ values.replicas }}', '{{ values.replicsa }}');
  await stage.push('Make a typo');
  await stage.outcome('ReconcileFailed');
  await stage.kubectl('get', 'deployments');

  stage.step('Mend it. The next push is all that it takes.');
  await stage.edit('deployment.yaml.njk', '{{ values.replicsa }}', '{{ values.replicas }}');
  await stage.push('Mend the typo');
  await stage.outcome('ReconcileSucceeded');
  await stage.kubectl('get', 'apps');

  console.log('\nThat is the whole loop. To try it on a folder of your own: towline dev DIR');
}
