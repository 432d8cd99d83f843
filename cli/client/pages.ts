import type { Command } from 'commander';
import { wholeNumber } from '../arguments.js';
import { table } from '../output/table.js';
import { printResult, say, type Part } from '../output/terminal.js';
import type { GlobalOptions } from '../settings.js';
import type { Query } from '../api/api.js';
import { withApi } from './connect.js';

export interface PageOptions extends GlobalOptions {
  limit: number;
  offset: number;
}

export function addPageOptions(command: Command): Command {
  return command
    .option('--limit <count>', 'how many', wholeNumber, 50)
    .option('--offset <count>', 'how many to skip', wholeNumber, 0);
}

/** Fetches one page of a list, prints it as a table, and says how to get the next. */
export function printPage<Item>(
  options: PageOptions,
  [path, query]: [path: string, query?: Query],
  headings: string[],
  cells: (item: Item) => Part[],
): Promise<void> {
  const { limit, offset } = options;
  return withApi(options, 'reads', async (api) => {
    const page = await api.get<{ items: Item[]; total: number }>(path, { ...query, limit, offset });
    printResult(options, page, ({ items }) => table(headings, items.map(cells)));
    const next = offset + page.items.length;
    if (next < page.total && !options.json) say(`There are ${page.total - next} more: add --offset ${next}`);
  });
}
