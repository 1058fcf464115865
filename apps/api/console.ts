import { fileURLToPath } from 'node:url';
import compression from 'compression';
import express, { type Express } from 'express';

const built = (path: string): string =>
  fileURLToPath(new URL(`../console/${path}`, import.meta.url));

/** The console loads its own files, calls its own API, and does nothing else. */
export const contentSecurityPolicy = {
  useDefaults: false,
  directives: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    requireTrustedTypesFor: ["'script'"],
  },
};

export function mountConsole(app: Express): void {
  app.get('/', express.static(built('')));
  // Assets can be cached for ever, because each file's name holds the hash of its contents.
  const assets = express.static(built('assets'), {
    setHeaders: (response) =>
      response.setHeader('Cache-Control', 'public, max-age=31536000, immutable'),
  });
  app.use('/assets', compression(), assets);
}
