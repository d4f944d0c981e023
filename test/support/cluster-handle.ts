import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Scratch } from '../../src/host/scratch.ts';
import type { ControlPlane } from '../../src/sandbox/control-plane.ts';
import { CONTROLLER_USER } from '../../src/sandbox/control-plane/backend.ts';

const AUDIT_LOG = 'audit.log';
const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'None', users: ['system:apiserver', CONTROLLER_USER] }, { level: 'Metadata' }],
};

/** A cluster admin's access. Plain data, so that it can be passed to another process. */
export type ClusterHandle = Pick<ControlPlane, 'access' | 'kubeconfig' | 'kubectl'>;

/** The `apiServerFlags` of a control plane that records each request. */
export function auditFlags(scratch: Scratch, dir: string): string[] {
  writeFileSync(scratch.path('audit-policy.json'), JSON.stringify(AUDIT_POLICY));
  // Appends, because this is called again when the API server restarts.
  writeFileSync(scratch.path(AUDIT_LOG), '', { flag: 'a' });
  return [
    `audit-policy-file=${join(dir, 'audit-policy.json')}`,
    `audit-log-path=${join(dir, AUDIT_LOG)}`,
    // By default the log would be rotated at 100 MB, and counts would start again.
    'audit-log-maxsize=100000',
  ];
}

/** The path of the audit log of a control plane that was started with `auditFlags`. */
export function auditLogOf({ kubeconfig }: ClusterHandle): string {
  return join(dirname(kubeconfig), AUDIT_LOG);
}
