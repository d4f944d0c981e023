import { once } from 'node:events';
import { NOT_INSTALLED } from '../../../client/kinds.ts';
import { APPS } from '../../../kube/resources.ts';
import { UiServer } from '../../../ui/server.ts';
import { withCluster } from '../../cluster/target.ts';
import type { NamespaceFlags } from '../../flags/cluster.ts';
import { printable } from '../../output/terminal.ts';

export interface UiFlags extends NamespaceFlags {
  port?: number;
}

export function runUi(flags: UiFlags): Promise<void> {
  return withCluster(flags, async ({ client, discovery, namespace }) => {
    if ((await discovery.apis()).find(APPS.apiVersion, APPS.kind) === undefined) throw new Error(NOT_INSTALLED);
    const server = new UiServer(client, { namespace, everywhere: flags.namespace === undefined });
    const url = await server.listen(flags.port ?? 0);
    const stopped = Promise.race(['SIGINT', 'SIGTERM'].map((name) => once(process, name)));
    console.error(printable(`Showing ${client.transport.origin} with your own rights, read-only. Ctrl-C ends it.`));
    console.log(url);
    await stopped;
    server.close();
  });
}
