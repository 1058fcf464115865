import { defineConfig } from 'vite';

// A build that a test run starts is the one that users get, too.
if (process.argv.includes('build')) process.env.NODE_ENV = 'production';

export default defineConfig({
  base: './',
  logLevel: 'error',
  resolve: { conditions: ['source', 'browser', 'module'] },
  // The Content-Security-Policy allows no inlined file.
  build: { outDir: '../../dist/apps/console', emptyOutDir: true, assetsInlineLimit: 0 },
});
