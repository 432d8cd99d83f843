import type { Command } from 'commander';
import { wholeNumber } from '../arguments.js';
import type { GlobalOptions } from '../settings.js';
import { table } from './table.js';
import { printResult, say, type Part } from './terminal.js';

export interface PageOptions extends GlobalOptions {
  limit: number;
  offset: number;
}

export function addPageOptions(command: Command): Command {
  return command
    .option('--limit <count>', 'how many', wholeNumber, 50)
    .option('--offset <count>', 'how many to skip', wholeNumber, 0);
}

/** One page of a list as a table, and how to get the next. */
export function printPage<Item>(
  options: PageOptions,
  page: { items: Item[]; total: number },
  headings: string[],
  cells: (item: Item) => Part[],
): void {
  printResult(options, page, ({ items }) => table(headings, items.map(cells)));
  const next = options.offset + page.items.length;
  if (next < page.total && !options.json) say(`There are ${page.total - next} more: add --offset ${next}`);
}
