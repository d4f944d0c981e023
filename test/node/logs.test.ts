import { expect } from 'vitest';
import { cluster, kubectl } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { annotated, secret } from '../support/manifests.ts';
import { deploymentOf, jobOf, shell, test } from '../support/node/fixtures.ts';
import { run, start } from '../support/run.ts';
import { MAIN } from '../support/towline.ts';

/** Counts on both streams until it is told to crash, and ends with no newline. */
const COUNTS = `echo "key $key"; n=0
until [ -f /tmp/crash ]; do n=$((n+1)); echo "out $n"; echo "err $n" >&2; sleep 0.1; done
printf "stopped at $n"; exit 3`;

test('logs reads a hook, follows a container through its crash, and has its previous log', async ({
  tenant,
  onTestFinished,
}) => {
  const withSecret = { envFrom: [{ secretRef: { name: 'db' } }] };
  const long = `head -c 15960 /dev/zero | tr '\\0' x; echo " $key $(head -c 40000 /dev/zero | tr '\\0' y)"`;
  const hook = annotated(jobOf('migrate', shell(`echo "migrated with $key"; ${long}`, withSecret)), {
    'towline.dev/hook': 'pre-install',
  });
  await tenant.create(secret('db'));
  await tenant.deployed([hook, deploymentOf('web', shell(COUNTS, withSecret))]);
  const command = [MAIN, 'logs', 'app', '-n', tenant.namespace, '--kubeconfig', cluster.kubeconfig];
  const textsOf = (stdout: string): string[] => stdout.replace(/^\S+ /gm, '').split('\n').slice(0, -1);

  const { stdout: ofHook } = await run(process.execPath, [...command, 'job/migrate']);
  expect(ofHook).toMatch(/^\[migrate-\w+\] migrated with \[redacted\]\n\[migrate-\w+\] x{13000,}… \[line cut\]\n$/);

  const { output, child } = start(process.execPath, [...command, 'deployment/web', '-f']);
  onTestFinished(() => void child.kill());
  await eventually(() => expect(output.stdout).toContain('out 3'));
  await kubectl(['-n', tenant.namespace, 'exec', 'deployment/web', '--', 'touch', '/tmp/crash']);
  await eventually(() => expect(output.stdout).toMatch(/stopped at.*key \[redacted\].*out 20/s));
  await eventually(() => expect(output.stderr).toContain('The container restarted (Error, exit code 3).'));

  const previous = textsOf((await run(process.execPath, [...command, 'deployment/web', '--previous'])).stdout);
  const count = Number(/stopped at (\d+)/.exec(output.stdout)?.[1]);
  const counted = Array.from({ length: count }, (_, at) => [`out ${at + 1}`, `err ${at + 1}`]).flat();
  expect(previous.toSorted()).toEqual(['key [redacted]', ...counted, `stopped at ${count}`].sort());
  const followed = textsOf(output.stdout);
  expect(followed.slice(0, previous.length)).toEqual(previous);
  const next = followed.slice(previous.length);
  expect([next.length, next.includes('out 1')]).toEqual([new Set(next).size, true]);
});
