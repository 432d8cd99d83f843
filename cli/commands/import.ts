import type { Command } from 'commander';
import { readText } from '../arguments.js';
import { print } from '../output/terminal.js';

async function importFile(file: string, { id }: { id?: string }): Promise<void> {
  const { importChengos } = await import('../../src/chengos/importer/import.js');
  print(importChengos(await readText(file), { id, file }).trimEnd());
}

export function addImportCommand(program: Command): void {
  program
    .command('import')
    .description('print a ChengOS file as a Braid workflow')
    .argument('<file>')
    .option('--id <uuid>', 'the id by which other workflows call it')
    .action(importFile);
}
