import type { Command } from 'commander';
import { open, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { BraidError } from '../../src/values/errors.js';
import { route } from '../api/api.js';
import { fileFault } from '../arguments.js';
import { withApi } from '../client/connect.js';
import type { GlobalOptions } from '../settings.js';

async function saveAs(path: string, bytes: AsyncIterable<Uint8Array>): Promise<void> {
  const file = await open(path, 'wx').catch((error: unknown) => {
    throw new BraidError('UNWRITABLE_FILE', `${path} cannot be written. ${fileFault(error)}`);
  });
  // Part of a file must not be taken for the whole.
  await pipeline(bytes, file.createWriteStream()).catch(async (error: unknown) => {
    await rm(path, { force: true });
    throw error;
  });
}

function download(id: string, path: string, options: GlobalOptions): Promise<void> {
  if (path === '-' && process.stdout.isTTY)
    throw new BraidError('INVALID_INPUT', 'A file is not printed on a terminal. Give a path, or redirect the output.');
  return withApi(options, 'reads', async (api) => {
    const bytes = await api.download(route`/files/${id}`);
    await (path === '-' ? pipeline(bytes, process.stdout, { end: false }) : saveAs(path, bytes));
  });
}

export function addDownloadCommand(program: Command): void {
  program
    .command('download')
    .description("save a file that is in a run's input or output")
    .argument('<file>', "the file's id")
    .argument('<path>', 'a path that is not taken; - is standard output')
    .action(download);
}
