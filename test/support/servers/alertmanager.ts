import { readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import type { JsonMap } from '../../../src/api/json.ts';
import { findProgram, pathFolders } from '../../../src/host/programs.ts';
import { Scratch } from '../../../src/host/scratch.ts';
import { freePort } from '../../../src/sandbox/control-plane/backend.ts';
import { onTestFinished } from '../test-end.ts';
import { unpackedPackages } from './debian.ts';
import { answerWith, basic } from './web.ts';

const LOGIN = { username: 'towline', password: 'the-password' };
const PASSWORD_HASH = '$2y$04$towlinetowlinetowlineeaCOZH.fwc/bE94z0OBjigaI0lQTSaFC';

export interface Alertmanager {
  /** The keys of a Secret for it. It is under a sub-path, and asks for a password. */
  secret: Record<'address' | 'username' | 'password', string>;
  /** What its route has sent to a webhook, the oldest first. */
  routed: JsonMap[];
  firing: () => Promise<JsonMap[]>;
}

/**
 * Debian's build reads its templates from /usr/share, and installing the package would start a service. So a copy of
 * the program gets a relative path of the same length, as conda does when it relocates one.
 */
async function debiansAlertmanager(scratch: Scratch): Promise<string> {
  const root = await unpackedPackages(['prometheus-alertmanager']);
  const program = await readFile(join(root, 'usr/bin/prometheus-alertmanager'));
  const path = '/usr/share/prometheus/alertmanager';
  for (let at = program.indexOf(path); at >= 0; at = program.indexOf(path, at)) program.write('./us', at);
  await symlink(join(root, 'usr'), scratch.path('us'));
  await writeFile(scratch.path('program'), program, { mode: 0o755 });
  return scratch.path('program');
}

/** A real Alertmanager, until the running test ends. */
export async function startAlertmanager(): Promise<Alertmanager> {
  const scratch = new Scratch('alertmanager');
  onTestFinished(() => scratch.remove());
  const command = findProgram('alertmanager', pathFolders(process.env)) ?? (await debiansAlertmanager(scratch));
  const routed: JsonMap[] = [];
  const url = await answerWith((request, response) => {
    void json(request).then((body) => response.end(String(routed.push(body as JsonMap))));
  });
  const route = { receiver: 'hook', group_by: ['alertname', 'cluster'], group_wait: '0s', group_interval: '200ms' };
  const receivers = [{ name: 'hook', webhook_configs: [{ url }] }];
  await writeFile(scratch.path('config.yaml'), JSON.stringify({ route, receivers }));
  await writeFile(scratch.path('web.yaml'), JSON.stringify({ basic_auth_users: { [LOGIN.username]: PASSWORD_HASH } }));
  const host = `127.0.0.1:${await freePort()}`;
  const address = `http://${host}/alerts`;
  const args = [
    `--config.file=${scratch.path('config.yaml')}`,
    `--web.config.file=${scratch.path('web.yaml')}`,
    `--storage.path=${scratch.path('data')}`,
    `--web.listen-address=${host}`,
    `--web.external-url=${address}`,
    '--cluster.listen-address=',
  ];
  const firing = async (): Promise<JsonMap[]> => {
    const headers = { authorization: basic(LOGIN.username, LOGIN.password) };
    return (await (await fetch(`${address}/api/v2/alerts`, { headers })).json()) as JsonMap[];
  };
  await scratch.start('alertmanager', { command, args, env: {} }).until('answer', firing);
  return { secret: { address, ...LOGIN }, routed, firing };
}
