import { Option, type Command } from 'commander';
import { BraidError } from '../../src/values/errors.js';
import { Api } from '../api/api.js';
import { whatWaits } from '../api/waiting.js';
import { printResult } from '../output/terminal.js';
import { contact } from '../server/control.js';
import { DataFolder } from '../server/data-folder.js';
import type { ServeOptions } from '../server/serve.js';
import { dataFolder, type GlobalOptions } from '../settings.js';

async function stop(options: GlobalOptions): Promise<void> {
  if (process.env['BRAID_URL']) {
    throw new BraidError(
      'INVALID_SETTING',
      '`braid stop` ends the server of a data folder, not one at BRAID_URL. Unset that first.',
    );
  }
  const folder = new DataFolder(dataFolder(options));
  const server = await contact(folder, 'use');
  if (!server) return printResult(options, { stopped: null }, () => [`No server is running on ${folder.path}.`]);
  const waiting = await whatWaits(new Api(server.url, server.key)).catch(() => undefined);
  await contact(folder, 'stop');
  await server.gone();
  printResult(options, { stopped: server.url, waiting }, () => [
    `Stopped the server at ${server.url}.${waiting ? ` Left waiting for \`braid serve\`: ${waiting}.` : ''}`,
  ]);
}

export function addServerCommands(program: Command): void {
  program
    .command('serve')
    .description('run Temporal, a worker, the API and the console')
    .addOption(new Option('--background <roles>').choices(['all', 'api']).hideHelp())
    .action(async (options: ServeOptions) => (await import('../server/serve.js')).serve(options));
  program.command('stop').description("end the data folder's server; open runs wait for the next").action(stop);
  program
    .command('api')
    .description('run only the API and the console, against TEMPORAL_ADDRESS')
    .action(async (options: GlobalOptions) => (await import('../server/roles.js')).serveRole('api', options));
  program
    .command('worker')
    .description('run only a worker, against TEMPORAL_ADDRESS')
    .action(async (options: GlobalOptions) => (await import('../server/roles.js')).serveRole('worker', options));
}
