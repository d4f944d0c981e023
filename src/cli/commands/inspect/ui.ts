import { once } from 'node:events';
import { assertInstalled } from '../../../client/kinds.ts';
import { UiServer } from '../../../ui/server.ts';
import { withCluster } from '../../cluster/target.ts';
import type { NamespaceFlags } from '../../flags.ts';
import { printable } from '../../output/terminal.ts';

export function runUi(flags: NamespaceFlags & { port?: number; readOnly?: boolean }): Promise<void> {
  return withCluster(flags, async ({ client, discovery, namespace, context }) => {
    assertInstalled(await discovery.apis());
    const server = new UiServer(client, {
      scope: { namespace, allNamespaces: flags.namespace === undefined },
      context,
      readOnly: flags.readOnly,
    });
    const url = await server.listen(flags.port ?? 0);
    const stopped = Promise.race(['SIGINT', 'SIGTERM'].map((name) => once(process, name)));
    const power = flags.readOnly ? ', read-only' : '. Whoever has the address can steer your Apps';
    console.error(printable(`Showing ${client.transport.origin} with your own rights${power}. Ctrl-C ends it.`));
    console.log(url);
    await stopped;
    server.close();
  });
}
