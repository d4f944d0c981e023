import { MessageChannel, receiveMessageOnPort, type MessagePort } from 'node:worker_threads';
import { asFailure } from '../../api/failure.ts';
import type { SourceFile } from '../../api/files.ts';
import { unwrap, type Outcome } from '../../host/worker-thread.ts';

/** Lets a running template, which cannot await, request a file from the main thread. */
export interface FileChannel {
  port: MessagePort;
  answered: Int32Array;
}

/** Serves requests until the returned port is closed, on either thread. */
export function serveFiles(find: (path: string) => Promise<SourceFile | undefined>): FileChannel {
  const { port1, port2 } = new MessageChannel();
  const answered = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  const reply = (message: Outcome<SourceFile | undefined>): void => {
    port1.postMessage(message);
    Atomics.store(answered, 0, 1);
    Atomics.notify(answered, 0);
  };
  port1.on('message', (path: string) => {
    find(path).then(
      (result) => reply({ result }),
      (error: unknown) => reply({ failure: asFailure(error, 'render').details }),
    );
  });
  port1.unref();
  return { port: port2, answered };
}

export function requestFile({ port, answered }: FileChannel, path: string): SourceFile | undefined {
  Atomics.store(answered, 0, 0);
  port.postMessage(path);
  while (Atomics.load(answered, 0) === 0) Atomics.wait(answered, 0, 0);
  return unwrap(receiveMessageOnPort(port)?.message as Outcome<SourceFile | undefined>);
}
