import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Environment } from '../host/subprocess.ts';
import { isolatedEnvironment, runGit } from './git.ts';

const GIT_PATH = /^\/(.+?)(?:\.git)?(\/info\/refs|\/git-upload-pack|\/git-receive-pack)$/;

/** A real smart-HTTP remote on 127.0.0.1: `git http-backend` behind a small server. */
export class GitHttpServer {
  protected readonly env: Environment;
  private readonly served = new Map<string | undefined, { gitDir: string; writable: boolean }>();
  private port = 0;

  constructor(
    env: Environment,
    private readonly server: Server = createServer(),
  ) {
    this.env = isolatedEnvironment(env);
    server.on('request', (request, response) => void this.handle(request, response).catch(() => response.destroy()));
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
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

  /** Returns the repository's URL. */
  serve(name: string, gitDir: string, writable: boolean): string {
    this.served.set(name, { gitDir, writable });
    return `${this.url}/${name}.git`;
  }

  /** Serves, read-only, the repository that `dir` lies in. `subPath` is the place of `dir` within it, or ''. */
  async serveExisting(name: string, dir: string): Promise<{ url: string; subPath: string }> {
    const found = await runGit(['rev-parse', '--absolute-git-dir', '--show-prefix'], dir, this.env);
    const [gitDir = '', prefix = ''] = found.split('\n');
    return { url: this.serve(name, gitDir, false), subPath: prefix.replace(/\/$/, '') };
  }

  protected async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, headers } = request;
    const { repository, service, query } = parseGitUrl(request);
    const served = this.served.get(repository);
    if (!served) return void response.writeHead(404).end();
    const backend = spawn('git', ['-c', `http.receivepack=${served.writable}`, 'http-backend'], {
      cwd: served.gitDir,
      stdio: ['pipe', 'pipe', 'ignore'],
      env: {
        ...this.env,
        GIT_PROJECT_ROOT: served.gitDir,
        GIT_HTTP_EXPORT_ALL: '1',
        PATH_INFO: service,
        QUERY_STRING: query,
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
    await relay(backend.stdout, response);
  }
}

export function parseGitUrl({ url = '/' }: IncomingMessage): { repository?: string; service?: string; query: string } {
  const { pathname, search } = new URL(url, 'http://127.0.0.1');
  const [, repository, service] = GIT_PATH.exec(decodeURIComponent(pathname)) ?? [];
  return { repository, service, query: search.slice(1) };
}

/** Turns the output of a CGI program into a response. */
async function relay(output: AsyncIterable<Buffer>, response: ServerResponse): Promise<void> {
  let head = Buffer.alloc(0);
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
    if (!response.write(chunk)) await new Promise((resume) => response.once('drain', resume));
  }
  if (!response.headersSent) response.writeHead(500);
  response.end();
}
