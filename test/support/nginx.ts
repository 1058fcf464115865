import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createCa } from './certificates.ts';
import { temporaryFolder } from './cleanup.ts';
import { freePort, startDaemon } from './processes.ts';
import { findProgram } from './programs.ts';

/**
 * A real nginx that ends TLS under a private CA, as `rollcall.test` and 127.0.0.1, and cuts a
 * connection that is idle for 60 s. Below /stripped it passes on no upgrade, below /buffered it holds
 * every reply back until that ends or fills a buffer, and /moved redirects.
 */
export async function startNginx(upstreams: string[]) {
  const folder = await temporaryFolder('nginx');
  const [port, ca] = [await freePort(), await createCa()];
  const { cert, key } = await ca.issue({
    commonName: 'nginx',
    hosts: ['rollcall.test', '127.0.0.1'],
  });
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  const config = `
    daemon off; master_process off; pid nginx.pid; error_log stderr notice;
    events {}
    http {
      access_log off;
      ${temporary.map((kind) => `${kind}_temp_path ${folder}/${kind};`).join(' ')}
      upstream rollcall { ${upstreams.map((one) => `server ${one} max_fails=0;`).join(' ')} }
      server {
        listen 127.0.0.1:${port} ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location /stripped/ { proxy_pass http://rollcall/; }
        location /buffered/ {
          proxy_pass http://rollcall/;
          proxy_ignore_headers X-Accel-Buffering;
        }
        location /moved/ { return 301 /; }
        location / {
          proxy_pass http://rollcall;
          proxy_http_version 1.1;
          proxy_set_header Upgrade $http_upgrade;
          proxy_set_header Connection upgrade;
          proxy_read_timeout 60s;
        }
      }
    }`;
  const files = { 'cert.pem': cert, 'key.pem': key, 'ca.pem': ca.cert, 'nginx.conf': config };
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
  const args = ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  const daemon = await startDaemon(findProgram('nginx'), args, {
    ready: (output) => output.includes('RLIMIT_NOFILE'),
  });
  return Object.assign(daemon, {
    port,
    url: `https://127.0.0.1:${port}`,
    caFile: join(folder, 'ca.pem'),
  });
}
