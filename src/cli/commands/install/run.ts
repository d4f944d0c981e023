import { installManifests } from '../../../host/manifests.ts';
import { VERSION } from '../../../host/package.ts';
import { suggest } from '../../../host/suggest.ts';
import { imageOf, install, installedImage } from '../../../kube/install.ts';
import { withCluster } from '../../cluster/target.ts';
import type { OutputFlags } from '../../flags.ts';
import { formatObjects } from '../../output/format.ts';
import { printable } from '../../output/terminal.ts';

export async function runInstall(flags: OutputFlags & { image?: string; dryRun?: boolean }): Promise<void> {
  if (flags.dryRun) return void process.stdout.write(formatObjects(installManifests(flags), flags.output));
  await withCluster(flags, async ({ client, namespace, server }) => {
    console.error(printable(`Installing into ${namespace} at ${server}`));
    const image = flags.image ?? (await installedImage(client, installManifests({ namespace })));
    const objects = installManifests({ image, namespace });
    await install(client, objects, (name) => console.log(`${name} applied`));
    // A published package names its image in deploy/, and a checkout only has the placeholder.
    if (image === undefined && imageOf(objects.find(({ kind }) => kind === 'Deployment')) === `towline:${VERSION}`) {
      console.error('No image of Towline is published. Unless your nodes have one, run this again with --image.');
    } else if (image !== undefined && flags.image === undefined) {
      console.error(printable(`The image is still ${image}. Change it with --image.`));
    }
    const wait = suggest('kubectl', '-n', namespace, 'rollout', 'status', 'deployment/towline');
    console.error(printable(`To wait for the agent: ${wait}`));
  });
}
