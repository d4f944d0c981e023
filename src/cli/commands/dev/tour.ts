import type { TourActions } from './tour-actions.ts';

/** Deploys the bundled example, pushes four changes to it, and shows the result of each. */
export async function runTour(tour: TourActions): Promise<void> {
  tour.step('Deploy. An App names a git repository, and the agent renders and applies its files.');
  await tour.git('ls-files');
  await tour.waitFor('ReconcileSucceeded');
  await tour.kubectl('get', 'apps');
  await tour.kubectl('get', 'deployments,services,ingresses', '-l', 'towline.dev/app=hello');

  tour.step('Push a change. The agent polls the repository, and the cluster follows.');
  await tour.edit('values.yaml', 'replicas: 1', 'replicas: 3');
  await tour.push('Run three replicas');
  await tour.waitFor('ReconcileSucceeded');
  await tour.kubectl('get', 'deployments');

  tour.step('Push a removal. What leaves git is pruned: here, the Ingress.');
  await tour.git('rm', '-q', 'ingress.yaml.njk');
  await tour.push('Remove the Ingress');
  await tour.waitFor('ReconcileSucceeded');
  await tour.kubectl('get', 'deployments,services,ingresses', '-l', 'towline.dev/app=hello', '-o', 'name');

  tour.step('Push a mistake. The App says where it is, and the cluster stays as it was.');
  await tour.edit('deployment.yaml.njk', '{{ values.replicas }}', '{{ values.replicsa }}');
  await tour.push('Make a typo');
  await tour.waitFor('ReconcileFailed');
  await tour.kubectl('get', 'deployments');

  tour.step('Push a fix. The App recovers by itself.');
  await tour.edit('deployment.yaml.njk', '{{ values.replicsa }}', '{{ values.replicas }}');
  await tour.push('Fix the typo');
  await tour.waitFor('ReconcileSucceeded');
  await tour.kubectl('get', 'apps');

  console.log('\nThat is the whole loop. To try it on a folder of your own: towline dev DIR');
}
