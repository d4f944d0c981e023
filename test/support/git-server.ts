import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { resolve } from 'node:path';
import type { Environment } from '../../src/host/subprocess.ts';
import { GitHttpServer, parseGitUrl } from '../../src/sandbox/git-server.ts';
import { GitRepository } from './git-repository.ts';
import { UploadPack } from './upload-pack.ts';

export interface GitServerOptions {
  /** The folder for the repositories. */
  root: string;
  env: Environment;
  /** Serves fetches with `UploadPack`, which starts fewer processes. */
  cachesPolls?: boolean;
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

/** The sandbox's git server, with TLS, credentials and a log of requests. */
export class GitServer extends GitHttpServer {
  readonly requests: GitRequest[] = [];
  private readonly credentials = new Map<string | undefined, GitCredentials | undefined>();
  private readonly uploadPack = new UploadPack(this.env);

  constructor(private readonly options: GitServerOptions) {
    super(options.env, options.tls ? createTlsServer(options.tls) : createServer());
  }

  override get url(): string {
    return this.options.tls ? super.url.replace('http:', 'https:') : super.url;
  }

  /** An empty repository, which also accepts `git push`. */
  async createRepository(name: string, { credentials }: { credentials?: GitCredentials } = {}): Promise<GitRepository> {
    const gitDir = this.dirOf(name);
    const repository = await GitRepository.create(`${this.url}/${name}.git`, gitDir, this.env);
    this.credentials.set(name, credentials);
    this.serve(name, gitDir, true);
    return repository;
  }

  private dirOf(name: string): string {
    return resolve(this.options.root, `${name}.git`);
  }

  protected override async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', headers } = request;
    const { repository } = parseGitUrl(request);
    const entry = { method, repository, authorization: headers.authorization, bytesSent: 0, download: false };
    this.requests.push(entry);
    if (await this.options.intercept?.(request, response)) return;
    if (!isAuthorized(this.credentials.get(repository), headers.authorization)) {
      return void response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    }
    recordBody(response, entry);
    const isCached = this.options.cachesPolls && this.credentials.has(repository);
    if (isCached && (await this.uploadPack.answer(this.dirOf(repository ?? ''), request, response))) return;
    await super.handle(request, response);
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

function recordBody(response: ServerResponse, entry: GitRequest): void {
  const write = response.write.bind(response);
  let recent = Buffer.alloc(0);
  response.write = (chunk: Buffer): boolean => {
    entry.bytesSent += chunk.length;
    if (!entry.download) {
      // The start of a pack may be split between two chunks.
      recent = Buffer.concat([recent.subarray(-4), chunk]);
      entry.download = recent.includes('\x01PACK');
    }
    return write(chunk);
  };
}
