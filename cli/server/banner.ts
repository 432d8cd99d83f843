import { fields } from '../output/table.js';
import { printResult, styled } from '../output/terminal.js';
import type { Env } from '../settings.js';

/** Says where everything is, once a server is ready. */
export function printBanner(
  options: { json?: boolean },
  env: Env,
  url: string,
  key: string,
  temporalUi?: string,
): void {
  // Output that is collected as a log must not hold a key that its owner manages.
  const signIn = env['BRAID_API_KEY'] && !process.stdout.isTTY ? '' : `#key=${encodeURIComponent(key)}`;
  const places = {
    console: `${url}/${signIn}`,
    api: `${url}/api/v1`,
    docs: `${url}/docs`,
    temporal_ui: temporalUi,
    workflows: env['BRAID_WORKFLOWS'],
    data: env['BRAID_DATA'],
  };
  printResult(options, places, () => [
    [styled('green', 'Braid is ready.')],
    ...fields({
      Console: places.console,
      API: places.api,
      'API docs': places.docs,
      'Temporal UI': places.temporal_ui,
      Workflows: places.workflows,
      Data: places.data,
    }),
  ]);
}
