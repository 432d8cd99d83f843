// Builds dist/, skipping each part whose sources have not changed.
import { execSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

function filesIn(path) {
  if (!existsSync(path)) return [];
  return statSync(path).isDirectory() ? readdirSync(path).flatMap((name) => filesIn(join(path, name))) : [path];
}

async function step(name, sources, build) {
  const hash = createHash('sha256');
  for (const file of ['package-lock.json', 'scripts/build.js', ...sources].flatMap(filesIn))
    hash.update(file).update(readFileSync(file));
  const stamp = `dist/.${name}.stamp`;
  const digest = hash.digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;
  await build();
  writeFileSync(stamp, digest);
}

const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

async function bundleWorkflows() {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = resolve('dist/workers/workflows.js');
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    payloadConverterPath: resolve('dist/src/temporal/payload-converter.js'),
    failureConverterPath: resolve('dist/src/temporal/failure-converter.js'),
    workflowInterceptorModules: ['local-activity-ids', 'light-handovers'].map((name) =>
      resolve(`dist/src/hosts/temporal/${name}.js`),
    ),
    // Loaded once for all runs, not once a run. The SDK freezes what shared modules export, and zod's schemas
    // fill caches as they are used, so the modules are joined into one that exports only the workflows.
    preloadModules: [workflowsPath],
    webpackConfigHook: (config) => ({
      ...config,
      optimization: { ...config.optimization, concatenateModules: true, usedExports: true, sideEffects: true },
    }),
    logger: new DefaultLogger('ERROR'),
  });
  writeFileSync('dist/workflow-bundle.js', code);
}

mkdirSync('dist', { recursive: true });
await step('code', ['src', 'workers', 'api', 'cli', 'tsconfig.json'], () => run('npx tsc --noCheck'));
chmodSync('dist/cli/main.js', 0o755);
await step('bundle', ['src', 'workers/workflows.ts'], bundleWorkflows);
await step('console', ['console', 'src/values', 'src/definition'], () => run('npx vite build console --logLevel warn'));
