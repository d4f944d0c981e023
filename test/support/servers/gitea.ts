import { randomBytes } from 'node:crypto';
import { constants, copyFile, mkdir, writeFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { Agent, request } from 'undici';
import type { JsonMap } from '../../../src/api/json.ts';
import { Scratch } from '../../../src/host/scratch.ts';
import { freePort } from '../../../src/sandbox/control-plane/backend.ts';
import { isolatedEnvironment } from '../../../src/sandbox/git.ts';
import { loopbackCertificate } from '../certificate.ts';
import { GitRepository } from '../git-repository.ts';
import { outputOf } from '../run.ts';
import { program } from './programs.ts';
import { basic } from './web.ts';

const IS_ROOT = process.getuid?.() === 0;
/** Gitea does not run as root, so root runs it as this account. */
const NOBODY = { name: 'nobody', id: 65_534 };

export interface GiteaRepository {
  /** Its path in the API, as `Gitea.api` takes it. */
  api: string;
  httpsUrl: string;
  sshUrl: string;
  /** Commits are made here, and reach Gitea with `push`. */
  local: GitRepository;
  push: (...args: string[]) => Promise<unknown>;
}

/** A real Gitea with HTTPS and SSH on loopback, and one user. Its lists have pages of three. It contacts no other host. */
export class Gitea {
  readonly user = 'team';
  url = '';
  ca = '';
  knownHosts = '';
  readonly password = randomBytes(12).toString('hex');
  private readonly scratch = new Scratch('gitea');
  private dispatcher: Agent | undefined;

  async start(): Promise<void> {
    const { scratch } = this;
    const [port, sshPort, tls] = await Promise.all([freePort(), freePort(), loopbackCertificate()]);
    this.url = `https://127.0.0.1:${port}`;
    this.ca = tls.cert;
    this.dispatcher = new Agent({ connect: { ca: tls.cert } });
    await mkdir(scratch.path('local'));
    await writeFile(scratch.path('tls.key'), tls.key);
    await writeFile(scratch.path('tls.crt'), tls.cert);
    await writeFile(scratch.path('app.ini'), settingsOf(scratch.dir, port, sshPort));
    const keygen = await program('ssh-keygen');
    await outputOf(keygen, ['-t', 'ed25519', '-N', '', '-C', '', '-f', scratch.path('host-key')]);
    this.knownHosts = `[127.0.0.1]:${sshPort} ${await outputOf(keygen, ['-y', '-f', scratch.path('host-key')])}`;
    // The installed program may be in a home folder that the other account cannot read.
    await copyFile(await program('gitea'), scratch.path('gitea'), constants.COPYFILE_FICLONE);
    if (IS_ROOT) await outputOf('chown', ['-R', `${NOBODY.id}:${NOBODY.id}`, scratch.dir]);

    const server = this.run('web');
    await server.until('answer', () => this.api('GET', '/version', undefined, null));
    const account = ['--username', this.user, '--password', this.password, '--email', 'team@towline.invalid'];
    const creation = this.run('admin', 'user', 'create', ...account, '--must-change-password=false');
    if ((await creation.exited) !== 0) throw creation.failure();
  }

  async stop(): Promise<void> {
    await this.dispatcher?.destroy();
    await this.scratch.remove();
  }

  /** Calls the API as the user, or as nobody with a null `authorization`. Throws unless the call succeeds. */
  async api<T = JsonMap>(
    method: string,
    path: string,
    body?: JsonMap,
    authorization: string | null = basic(this.user, this.password),
  ): Promise<T> {
    const headers = { 'content-type': 'application/json', ...(authorization && { authorization }) };
    const options = { method, headers, body: JSON.stringify(body), dispatcher: this.dispatcher };
    const response = await request(`${this.url}/api/v1${path}`, options);
    const text = await response.body.text();
    if (response.statusCode >= 300) throw new Error(`${method} ${path} gave ${response.statusCode}: ${text}`);
    return JSON.parse(text || 'null') as T;
  }

  async createToken(...scopes: string[]): Promise<string> {
    const name = randomBytes(6).toString('hex');
    return (await this.api<{ sha1: string }>('POST', `/users/${this.user}/tokens`, { name, scopes })).sha1;
  }

  /** An empty, private repository. */
  async createRepository(name: string): Promise<GiteaRepository> {
    const made = await this.api<{ clone_url: string; ssh_url: string }>('POST', '/user/repos', { name, private: true });
    const env = { ...isolatedEnvironment({ PATH: process.env.PATH }), GIT_SSL_CAINFO: this.scratch.path('tls.crt') };
    const local = await GitRepository.create(made.clone_url, this.scratch.path('local', name), env);
    const remote = made.clone_url.replace('://', `://${this.user}:${this.password}@`);
    return {
      api: `/repos/${this.user}/${name}`,
      httpsUrl: made.clone_url,
      sshUrl: made.ssh_url,
      local,
      push: (...args) => local.git('push', remote, ...args),
    };
  }

  private run(name: string, ...rest: string[]): ReturnType<Scratch['start']> {
    const { scratch } = this;
    const asNobody = IS_ROOT ? ['setpriv', `--reuid=${NOBODY.id}`, `--regid=${NOBODY.id}`, '--clear-groups'] : [];
    const [command = '', ...args] = [...asNobody, scratch.path('gitea'), '-c', scratch.path('app.ini'), name, ...rest];
    return scratch.start(name, { command, args, env: { PATH: process.env.PATH, HOME: scratch.dir } });
  }
}

function settingsOf(dir: string, port: number, sshPort: number): string {
  return `WORK_PATH = ${dir}
RUN_USER = ${IS_ROOT ? NOBODY.name : userInfo().username}
[server]
PROTOCOL = https
DOMAIN = 127.0.0.1
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = https://127.0.0.1:${port}/
CERT_FILE = ${dir}/tls.crt
KEY_FILE = ${dir}/tls.key
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = ${sshPort}
SSH_SERVER_HOST_KEYS = ${dir}/host-key
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$32
[api]
MAX_RESPONSE_ITEMS = 3
[webhook]
ALLOWED_HOST_LIST = loopback
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[oauth2]
JWT_SIGNING_ALGORITHM = HS256
[actions]
ENABLED = false
[mirror]
ENABLED = false
[log]
LEVEL = Warn
`;
}
