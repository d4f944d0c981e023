// Runs the built command line once for each message from its parent, which saves loading the modules each time.
// A command has ended when Node would exit: at process.exit, or when it leaves nothing to wait for.
import { Readable } from 'node:stream';

const main = new URL('../../dist/cli/main.js', import.meta.url);
let runs = 0;
/** What the running command has printed. */
let output;

function finish(code = process.exitCode ?? 0) {
  if (output !== undefined) process.send({ code, ...output });
  output = undefined;
  process.removeAllListeners('uncaughtException');
  process.channel?.ref();
}

for (const name of ['stdout', 'stderr']) {
  process[name].setMaxListeners(0).write = (chunk, ...rest) => {
    if (output !== undefined) output[name] += chunk.toString();
    rest.find((argument) => typeof argument === 'function')?.();
    return true;
  };
}

process.exit = (code) => {
  finish(code);
  throw new Error('the command has exited');
};

process.on('beforeExit', () => finish());

process.on('message', ({ args, cwd, env, input }) => {
  for (const name of Object.keys(process.env)) Reflect.deleteProperty(process.env, name);
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.argv = [process.execPath, main.pathname, ...args];
  process.exitCode = undefined;
  Object.defineProperty(process, 'stdin', { value: Readable.from([Buffer.from(input)]), configurable: true });
  output = { stdout: '', stderr: '' };
  process.channel.unref();
  runs++;
  void import(`${main.href}?run=${runs}`);
});
