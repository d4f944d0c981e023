import { readFile } from 'node:fs/promises';
import ts from 'typescript';

const compilerOptions = { module: 'esnext', target: 'es2023', verbatimModuleSyntax: true };

/** Node 20 runs no TypeScript, and a compiled copy of `src/` would look for the package's files in the wrong place. */
export async function load(url, context, nextLoad) {
  if (!url.endsWith('.ts')) return nextLoad(url, context);
  const { outputText } = ts.transpileModule(await readFile(new URL(url), 'utf8'), { compilerOptions });
  return { format: 'module', source: outputText, shortCircuit: true };
}
