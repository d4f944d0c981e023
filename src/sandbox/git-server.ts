import { spawn } from 'node:child_process';
import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import type { Environment } from '../host/subprocess.ts';
import { GitRepository, isolatedEnvironment, runGit } from './git-repository.ts';

export interface GitServerOptions {
  /** The folder for the repositories. */
  root: string;
  env: Environment;
  tls?: { key: string | Buffer; cert: string | Buffer };
  /** Called first for each request. Returns true if it has handled the request. */
  intercept?: (request: IncomingMessage, response: ServerResponse) => boolean | Promise<boolean>;
}

/** A token is accepted as the password of any user, as the large git hosts do. */
export type GitCredentials = { username: string; password: string } | { token: string };

export interface GitRequest {
  method: string;
  /** The name of the repository, if the path holds one. */
  repository: string | undefined;
  authorization: string | undefined;
  /** The size of the response so far. */
  bytesSent: number;
  /** True once git has begun to send a pack: a download rather than a poll. */
  download: boolean;
}

interface Served {
  gitDir: string;
  writable: boolean;
  credentials?: GitCredentials | undefined;
}

const GIT_PATH = /^\/(.+?)(?:\.git)?(\/info\/refs|\/git-upload-pack|\/git-receive-pack)$/;

/** A real smart-HTTP remote on 127.0.0.1: `git http-backend` behind a small server. */
export class GitServer {
  readonly requests: GitRequest[] = [];
  private readonly served = new Map<string, Served>();
  private readonly server: http.Server;
  private readonly env: Environment;
  private port = 0;

  constructor(private readonly options: GitServerOptions) {
    this.env = isolatedEnvironment(options.env);
    const listener = (request: IncomingMessage, response: ServerResponse): void => {
      this.handle(request, response).catch(() => response.destroy());
    };
    this.server = options.tls ? https.createServer(options.tls, listener) : http.createServer(listener);
  }

  get url(): string {
    return `${this.options.tls ? 'https' : 'http'}://127.0.0.1:${this.port}`;
  }

  /** After `stop`, listens on the same port again. */
  async start(): Promise<void> {
    await once(this.server.listen({ port: this.port, host: '127.0.0.1', backlog: 2048 }), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
  }

  async stop(): Promise<void> {
    const closed = new Promise((done) => this.server.close(done));
    this.server.closeAllConnections();
    await closed;
  }

  /** An empty repository, which also accepts `git push`. */
  async createRepository(name: string, { credentials }: { credentials?: GitCredentials } = {}): Promise<GitRepository> {
    const gitDir = resolve(this.options.root, `${name}.git`);
    const repository = await GitRepository.create(`${this.url}/${name}.git`, gitDir, this.env);
    this.served.set(name, { gitDir, writable: true, credentials });
    return repository;
  }

  /** Serves, read-only, the repository that `dir` lies in. `subPath` is the place of `dir` within it, or ''. */
  async serveExisting(name: string, dir: string): Promise<{ url: string; subPath: string }> {
    const found = await runGit(['rev-parse', '--absolute-git-dir', '--show-prefix'], dir, this.env);
    const [gitDir = '', prefix = ''] = found.split('\n');
    this.served.set(name, { gitDir, writable: false });
    return { url: `${this.url}/${name}.git`, subPath: prefix.replace(/\/$/, '') };
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', headers } = request;
    const { pathname: path, search } = new URL(request.url ?? '/', this.url);
    const [, repository, service] = GIT_PATH.exec(decodeURIComponent(path)) ?? [];
    const entry = { method, repository, authorization: headers.authorization, bytesSent: 0, download: false };
    this.requests.push(entry);
    if (await this.options.intercept?.(request, response)) return;

    const served = this.served.get(repository ?? '');
    if (!served) return void response.writeHead(404).end();
    if (!isAuthorized(served.credentials, headers.authorization)) {
      return void response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    }
    const backend = spawn('git', ['-c', `http.receivepack=${served.writable}`, 'http-backend'], {
      cwd: served.gitDir,
      stdio: ['pipe', 'pipe', 'ignore'],
      env: {
        ...this.env,
        GIT_PROJECT_ROOT: served.gitDir,
        GIT_HTTP_EXPORT_ALL: '1',
        PATH_INFO: service,
        QUERY_STRING: search.slice(1),
        REQUEST_METHOD: method,
        CONTENT_TYPE: headers['content-type'],
        HTTP_CONTENT_ENCODING: headers['content-encoding'],
        HTTP_GIT_PROTOCOL: headers['git-protocol']?.toString(),
      },
    });
    backend.on('error', () => response.destroy());
    request.pipe(backend.stdin.on('error', () => {}));
    // With both pipes closed, the backend and its children end by themselves.
    response.on('close', () => [backend.stdin, backend.stdout].forEach((pipe) => pipe.destroy()));
    await relay(backend.stdout, response, entry);
  }
}

export async function startGitServer(options: GitServerOptions): Promise<GitServer> {
  const server = new GitServer(options);
  await server.start();
  return server;
}

function isAuthorized(credentials: GitCredentials | undefined, authorization = ''): boolean {
  if (!credentials) return true;
  const given = Buffer.from(authorization.replace(/^Basic /, ''), 'base64').toString();
  if ('token' in credentials) return given.slice(given.indexOf(':') + 1) === credentials.token;
  return given === `${credentials.username}:${credentials.password}`;
}

/** Turns the output of a CGI program into a response. */
async function relay(output: AsyncIterable<Buffer>, response: ServerResponse, entry: GitRequest): Promise<void> {
  let head = Buffer.alloc(0);
  let recent = Buffer.alloc(0);
  for await (let chunk of output) {
    if (!response.headersSent) {
      head = Buffer.concat([head, chunk]);
      const end = head.indexOf('\r\n\r\n');
      if (end < 0) continue;
      const lines = head.toString('latin1', 0, end).split('\r\n');
      const fields = Object.fromEntries(lines.map((line) => line.split(': ', 2))) as Record<string, string>;
      const { Status: status = '200', ...headers } = fields;
      response.writeHead(parseInt(status, 10), headers);
      chunk = head.subarray(end + 4);
    }
    entry.bytesSent += chunk.length;
    if (!entry.download) {
      // The start of a pack may be split between two chunks.
      recent = Buffer.concat([recent.subarray(-4), chunk]);
      entry.download = recent.includes('\x01PACK');
    }
    if (!response.write(chunk)) await new Promise((resume) => response.once('drain', resume));
  }
  if (!response.headersSent) response.writeHead(500);
  response.end();
}
