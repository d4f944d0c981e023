import { homedir } from 'node:os';
import type { Command } from 'commander';
import { oneLine } from '../../output/terminal.ts';
import { completionOf } from './candidates.ts';

/** The shell is frozen meanwhile. */
const PATIENCE_MS = 5000;

export async function printCompletions(program: Command, words: readonly string[]): Promise<void> {
  const { candidates, names, typed, prefix, flags } = completionOf(program, words);
  if (names !== undefined) {
    // A credential plugin or a connection may hang, and neither can be aborted from here.
    setTimeout(() => process.exit(), PATIENCE_MS).unref();
    const { namesInCluster } = await import('./names.ts');
    // The shell has not expanded the words yet.
    const kubeconfig = flags.kubeconfig?.replace(/^~(?=\/)/, homedir);
    const found = await namesInCluster(names, { ...flags, kubeconfig }).catch(() => []);
    // A shell puts these on its command line as they are.
    candidates.push(...found.filter((word) => /^\w[\w./-]*$/.test(word)).map((word) => ({ word })));
  }
  for (const { word, description } of candidates) {
    if (word.startsWith(typed)) console.log(prefix + word + (description ? `\t${oneLine(description)}` : ''));
  }
}
