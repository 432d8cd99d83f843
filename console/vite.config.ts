import { defineConfig } from 'vite';

export default defineConfig({
  // An application can mount Braid under any path.
  base: './',
  build: {
    outDir: '../dist/console',
    emptyOutDir: true,
    // The first versions with all the CSS that the console uses, such as `light-dark()`.
    target: ['chrome123', 'firefox128', 'safari17.5'],
    modulePreload: false,
    chunkSizeWarningLimit: 600,
    // Fixed names, since the server writes the approval page itself and links the stylesheet.
    rolldownOptions: {
      output: { entryFileNames: 'assets/console.js', assetFileNames: 'assets/console[extname]' },
      checks: { moduleLevelDirective: false },
    },
  },
});
