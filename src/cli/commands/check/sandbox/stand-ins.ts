import { objectKey } from '../../../../api/object.ts';
import { NAMESPACE_KIND } from '../../../../apply/protection.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { ignoreCodes } from '../../../../kube/errors.ts';
import { install } from '../../../../kube/install.ts';
import { NAMESPACES } from '../../../../kube/resources.ts';
import { bootstrappedFor, standInBinding, type Account } from './accounts.ts';
import type { Entry, Layout } from './layout.ts';
import { PARALLEL_REQUESTS, type Sandbox } from './sandbox.ts';
import { store } from './write.ts';

export function declaredNamespace({ declared }: Layout, name: string): Entry | undefined {
  return declared.get(objectKey({ group: '', kind: NAMESPACE_KIND, namespace: '', name }));
}

/** Adds what a real cluster has before any App deploys. `earlier` are the accounts of the base. */
export async function addStandIns(
  sandbox: Sandbox,
  layout: Layout,
  accounts: ReadonlyMap<string, Account>,
  earlier?: ReadonlyMap<string, Account>,
): Promise<void> {
  const { client, settler } = sandbox;
  const bootstrapped = layout.deployers.flatMap((deployer) => {
    const [account, before] = [accounts.get(deployer.user), earlier?.get(deployer.user)];
    return account === undefined || (before && !before.undeclared) ? [] : bootstrappedFor(deployer, account);
  });
  const byHand = layout.entries.filter(({ deployer }) => deployer.isByHand);
  const neededFirst = namespacesOf([...bootstrapped, ...byHand]);
  const missing = [...namespacesOf(layout.entries)].filter(
    (name) => neededFirst.has(name) || declaredNamespace(layout, name) === undefined,
  );
  await mapLimited(missing, PARALLEL_REQUESTS, (name) =>
    ignoreCodes([409, 422], client.create(NAMESPACES, { apiVersion: 'v1', kind: NAMESPACE_KIND, metadata: { name } })),
  );
  await mapLimited(bootstrapped, PARALLEL_REQUESTS, (entry) => store(sandbox, layout, entry));
  const binding = standInBinding(accounts);
  await install(client, [binding]);
  settler.wrote(binding);
  await settler.settle();
}

function namespacesOf(entries: readonly Entry[]): Set<string> {
  return new Set(entries.flatMap(({ planned }) => planned.id.namespace || []));
}
