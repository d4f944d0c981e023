import { homedir } from 'node:os';
import type { Command } from 'commander';
import { oneLine } from '../../output/terminal.ts';
import { completionOf } from './candidates.ts';

/** The shell is blocked until completion returns. */
const LOOKUP_TIMEOUT_MS = 5000;

export async function printCompletions(program: Command, words: readonly string[]): Promise<void> {
  const { candidates, names, typed, prefix, flags } = completionOf(program, words);
  if (names !== undefined) {
    // A credential plugin or a connection may hang, and neither can be aborted from here.
    setTimeout(() => process.exit(), LOOKUP_TIMEOUT_MS).unref();
    const { namesInCluster } = await import('./names.ts');
    // The shell has not expanded the words yet.
    const kubeconfig = flags.kubeconfig?.replace(/^~(?=\/)/, homedir);
    const found = await namesInCluster(names, { ...flags, kubeconfig }).catch(() => []);
    // The shell inserts candidates unquoted, so only plain names are offered.
    candidates.push(...found.filter((word) => /^\w[\w./-]*$/.test(word)).map((word) => ({ word })));
  }
  for (const { word, description } of candidates) {
    if (word.startsWith(typed)) console.log(prefix + word + (description ? `\t${oneLine(description)}` : ''));
  }
}
