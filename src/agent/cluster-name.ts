import { digestOf, textAt } from '../api/json.ts';
import { claimsIn } from '../host/jwt.ts';
import type { Connection } from '../kube/connection.ts';

/** The issuers of service account tokens that name their cluster: those of GKE, EKS and kOps. */
const ISSUERS: readonly [RegExp, string][] = [
  [/^https:\/\/container\.googleapis\.com\/.*\/clusters\/([^/]+)$/, '$1'],
  [/^https:\/\/oidc\.eks\.([\w-]+)\.amazonaws\.com\/id\/(\w{8})\w*$/, 'eks-$1-$2'],
  [/^https:\/\/api\.internal\.([^/]+)$/, '$1'],
];

/**
 * What notifications call the agent's cluster without `--cluster-name`. It asks the cluster nothing. In a pod the
 * server's address is the same in most clusters, so the last resort is a digest of the cluster's CA.
 */
export async function defaultClusterName(connection: Connection): Promise<string> {
  // EKS names a context by an ARN, and kubeadm as USER@CLUSTER.
  const context = connection.context?.replace(/^arn:.*\/|^.*@/, '');
  const name = context || nameFromIssuer((await connection.headers()).authorization);
  return name?.replace(/[^\w.-]+/g, '-').slice(0, 63) ?? `cluster-${digestOf(String(connection.tls.ca)).slice(0, 8)}`;
}

function nameFromIssuer(authorization = ''): string | undefined {
  const issuer = textAt(claimsIn(authorization), 'iss') ?? '';
  const found = ISSUERS.find(([pattern]) => pattern.test(issuer));
  return found && issuer.replace(...found);
}
