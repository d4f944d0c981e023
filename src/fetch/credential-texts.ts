import { DOCKER_CONFIG, secretsInDockerConfig } from './image/docker-config.ts';

/** Other keys, such as the user name, are not secret and help to explain a failure. */
const SECRET_KEYS = ['password', 'token', 'ssh-privatekey'];

/** The texts to redact from the Secret in a source's `secretRef`. */
export function credentialTextsOf(data: ReadonlyMap<string, Buffer>): string[] {
  const dockerConfig = new TextDecoder().decode(data.get(DOCKER_CONFIG));
  return [...SECRET_KEYS.flatMap((key) => data.get(key)?.toString() ?? []), ...secretsInDockerConfig(dockerConfig)];
}
