import type { ProxySettings } from '../../fetch/net/client.ts';

export function proxyFromEnvironment(): ProxySettings {
  const { env } = process;
  return {
    httpProxy: env.http_proxy ?? env.HTTP_PROXY,
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY,
    noProxy: env.no_proxy ?? env.NO_PROXY,
  };
}
