import { installManifests } from '../../../host/manifests.ts';
import { install, installedImage } from '../../../kube/install.ts';
import { withCluster } from '../../cluster/target.ts';
import type { OutputFlags } from '../../flags.ts';
import { formatObjects } from '../../output/format.ts';
import { printable } from '../../output/terminal.ts';

export async function runInstall(flags: OutputFlags & { image?: string; dryRun?: boolean }): Promise<void> {
  if (flags.dryRun) return void process.stdout.write(formatObjects(installManifests(flags), flags.output));
  await withCluster(flags, async ({ client, namespace, server }) => {
    console.error(printable(`Installing into ${namespace} at ${server}`));
    const image = flags.image ?? (await installedImage(client, installManifests({ namespace })));
    await install(client, installManifests({ image, namespace }), (name) => console.log(`${name} applied`));
    if (image === undefined) {
      console.error('No image of Towline is published. Unless your nodes have one, run this again with --image.');
    } else if (flags.image === undefined) {
      console.error(printable(`The image is still ${image}. Change it with --image.`));
    }
    console.error(`To wait for the agent: kubectl -n ${namespace} rollout status deployment/towline`);
  });
}
