import type { SourceSpec } from '../../../src/api/spec/sources.ts';
import { startGitServer } from '../git-server.ts';
import { temporaryFolder } from '../processes.ts';
import { onTestFinished } from '../test-end.ts';
import { ChartRepository, pushChart } from './charts.ts';
import { archiveOf, type Files } from './files.ts';
import { REGISTRY_LOGIN, startRegistry } from './registry.ts';
import { newSshKey, SshServer } from './sshd.ts';
import { basic, sha256Of, startWebServer } from './web.ts';

type SecretRef = { name: string } | undefined;

/** A private source of one kind on a real server. */
export interface Publisher {
  /** `host:port`. */
  host: string;
  /** Follows whatever is published last. */
  spec(secretRef: SecretRef, host?: string): SourceSpec;
  secret: Record<string, string>;
  /** Well-formed, and refused. */
  wrongSecret: Record<string, string>;
  /** Adds or changes files, and gives the revision that Towline shows. */
  publish(files: Files): Promise<string>;
}

const LOGIN = { username: 'ci', password: 'right-password' };
const SECRETS = { secret: LOGIN, wrongSecret: { ...LOGIN, password: 'wrong-password' } };
const REGISTRY_SECRETS = { secret: REGISTRY_LOGIN, wrongSecret: SECRETS.wrongSecret };

export const PUBLISHERS = {
  async 'git over HTTP'() {
    const server = await startGitServer({ root: temporaryFolder(), env: process.env });
    onTestFinished(() => server.stop());
    const repository = await server.createRepository('shop', { credentials: LOGIN });
    const { host } = new URL(server.url);
    return {
      ...SECRETS,
      host,
      spec: (secretRef, at = host) => ({ git: { url: `http://${at}/shop.git`, secretRef } }),
      publish: (files) => repository.commit(files),
    };
  },

  async 'git over SSH'() {
    const server = await SshServer.start();
    const repository = await server.createRepository('shop');
    const { host, secret } = server;
    return {
      host,
      secret,
      wrongSecret: { ...secret, 'ssh-privatekey': (await newSshKey()).privateKey },
      spec: (secretRef, at = host) => ({ git: { url: repository.url.replace(host, at), secretRef } }),
      publish: (files) => repository.commit(files),
    };
  },

  async http() {
    const web = await startWebServer(basic(LOGIN.username, LOGIN.password));
    const { host } = new URL(web.url);
    return {
      ...SECRETS,
      host,
      spec: (secretRef, at = host) => ({ http: { url: `http://${at}/shop.tar.gz`, secretRef } }),
      async publish(files) {
        const archive = await archiveOf(files);
        web.files.set('shop.tar.gz', archive);
        return `sha256:${sha256Of(archive)}`;
      },
    };
  },

  async image() {
    const registry = await startRegistry({ auth: 'token' });
    const { host, dockerConfig } = registry;
    return {
      ...REGISTRY_SECRETS,
      secret: { '.dockerconfigjson': dockerConfig },
      host,
      spec: (secretRef, at = host) => ({ image: { url: `${at}/team/shop:main`, secretRef } }),
      publish: async (files) => `main@${await registry.push('team/shop:main', files)}`,
    };
  },

  async 'a Helm repository'() {
    const charts = await ChartRepository.start(basic(LOGIN.username, LOGIN.password));
    const { host } = new URL(charts.url);
    let minor = 0;
    return {
      ...SECRETS,
      host,
      spec: (secretRef, at = host) => chartIn(`http://${at}/charts`, secretRef),
      publish: (files) => charts.publish('shop', `1.${++minor}.0`, files),
    };
  },

  async 'a chart in a registry'() {
    const registry = await startRegistry({ auth: 'basic' });
    const { host } = registry;
    let minor = 0;
    return {
      ...REGISTRY_SECRETS,
      host,
      spec: (secretRef, at = host) => chartIn(`oci://${at}/charts`, secretRef),
      publish: (files) => pushChart(registry, 'shop', `1.${++minor}.0`, files),
    };
  },
} satisfies Record<string, () => Promise<Publisher>>;

function chartIn(url: string, secretRef: SecretRef): SourceSpec {
  return { helmChart: { name: 'shop', version: '1.x', repository: { url, secretRef } } };
}
