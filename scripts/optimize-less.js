// Preloaded into the Node processes of a test run, through NODE_OPTIONS. Most of them end before V8's optimizing
// compiler has paid for itself, and it would take a quarter of their CPU time.
import { setFlagsFromString } from 'node:v8';

setFlagsFromString('--wasm-tiering-budget=100000000');
// Vitest's workers run long enough to gain from optimized JavaScript.
if (/(cli\/main|command-host)\.js$/.test(process.argv[1])) setFlagsFromString('--no-opt');
