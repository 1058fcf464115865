// Runs `rollcall serve` beside a Unix socket that leads to its port. In a network namespace of its
// own, that socket is the only way in, and there is none out.
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

createServer((caller) =>
  pipeline(caller, connect(process.env.ROLLCALL_PORT, '127.0.0.1'), caller, () => {}),
)
  .listen(process.env.TEST_SOCKET)
  .unref();
