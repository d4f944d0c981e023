#!/usr/bin/env node
import { messageOf } from '../api/failure.ts';
import { printError } from './output/terminal.ts';
import { createProgram } from './program.ts';

// A reader such as `head` may close the pipe before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  await createProgram().parseAsync();
} catch (error) {
  printError(messageOf(error));
  process.exitCode = 1;
}
