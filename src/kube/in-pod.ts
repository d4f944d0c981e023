import { readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import type { Connection } from './connection.ts';

export const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The token is reread after this long. The kubelet replaces it minutes before it expires. */
const TOKEN_MAX_AGE_MS = 1000;

/** `directory` holds `token`, `ca.crt` and `namespace`. */
export function connectionInPod({ host, port, directory }: Record<'host' | 'port' | 'directory', string>): Connection {
  const read = (name: string): string => readFileSync(join(directory, name), 'utf8').trim();
  let token = { text: read('token'), at: performance.now() };
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    tls: { ca: read('ca.crt') },
    namespace: read('namespace'),
    headers: async () => {
      if (performance.now() - token.at > TOKEN_MAX_AGE_MS) token = { text: read('token'), at: performance.now() };
      return { authorization: `Bearer ${token.text}` };
    },
  };
}
