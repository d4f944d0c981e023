import { execFile } from 'node:child_process';
import { devNull } from 'node:os';
import type { Environment } from '../host/subprocess.ts';

export const AUTHOR = { name: 'Towline sandbox', email: 'sandbox@towline.invalid' };

/** An environment in which git ignores the user's configuration and any repository that it was started from. */
export function isolatedEnvironment(env: Environment): Environment {
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith('GIT_') || name === 'GIT_EXEC_PATH')),
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_AUTHOR_NAME: AUTHOR.name,
    GIT_AUTHOR_EMAIL: AUTHOR.email,
    GIT_COMMITTER_NAME: AUTHOR.name,
    GIT_COMMITTER_EMAIL: AUTHOR.email,
  };
}

export function runGit(args: readonly string[], cwd: string, env: Environment, input?: Uint8Array): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile('git', args, { cwd, env, maxBuffer: 64 * 2 ** 20 }, (error, stdout, stderr) => {
      if (error) reject(new Error(`git ${args.join(' ')} failed in ${cwd}: ${stderr.trim() || error.message}`));
      else resolve(stdout.trimEnd());
    });
    // If git exits before reading its input, its exit status reports the error.
    child.stdin?.on('error', () => {}).end(input);
  });
}

export function gitIn(dir: string, env: Environment): (...args: string[]) => Promise<string> {
  return (...args) => runGit(args, dir, isolatedEnvironment(env));
}
