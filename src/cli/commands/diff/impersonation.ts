import type { AppName } from '../../../api/app.ts';
import { isAllowed, rightTo } from '../../../kube/access-review.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { ignoreCodes } from '../../../kube/errors.ts';
import { SERVICE_ACCOUNTS } from '../../../kube/resources.ts';

export function mayImpersonate(client: KubeClient, { namespace, name }: AppName): Promise<boolean> {
  return isAllowed(client, rightTo('impersonate', SERVICE_ACCOUNTS, { namespace, name }));
}

/** Why the user cannot act as the account. Undefined if they can. */
export async function impersonationProblem(client: KubeClient, account: AppName): Promise<string | undefined> {
  if (!(await mayImpersonate(client, account))) return `you may not impersonate the account ${account.name}`;
  const exists = await ignoreCodes([403], client.get(SERVICE_ACCOUNTS, account).then(Boolean));
  return exists === false ? `the account ${account.name} does not exist yet` : undefined;
}
