import { Option, type Command } from 'commander';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { BatchState } from '../../src/batches/shapes.js';
import { asText, type Json } from '../../src/values/json.js';
import { wholeNumber } from '../arguments.js';
import { route } from '../api/api.js';
import { withApi } from '../client/connect.js';
import { addPageOptions, printPage, type PageOptions } from '../client/pages.js';
import { batchSummary } from '../output/run.js';
import { print, printResult, type Part } from '../output/terminal.js';
import { status } from '../output/words.js';
import type { GlobalOptions } from '../settings.js';

const RESULT_LENGTH = 200;

interface Item {
  index: number;
  id: string | number | null;
  status: string;
  run_id?: string | null;
  error?: string | null;
  response?: Json;
}

function itemCells(item: Item): Part[] {
  const result = item.error || asText(item.response ?? '');
  const shown = result.length > RESULT_LENGTH ? `${result.slice(0, RESULT_LENGTH)}…` : result;
  return [`${item.index}`, `${item.id ?? ''}`, status(item.status), item.run_id ?? '', shown];
}

type ResultOptions = PageOptions & { status?: string; format?: 'csv' };

function printCsv(path: string, options: ResultOptions): Promise<void> {
  return withApi(options, 'reads', async (api) => {
    const bytes = await api.download(options.status ? path + route`?status=${options.status}` : path);
    if (!process.stdout.isTTY) return pipeline(bytes, process.stdout, { end: false });
    // A terminal would act on control characters in the rows, which `print` escapes.
    for await (const line of createInterface({ input: Readable.from(bytes), crlfDelay: Infinity })) print(line);
  });
}

function results(id: string, task: string, options: ResultOptions): Promise<void> {
  const path = route`/runs/${id}/tasks/${task}/results`;
  if (options.format === 'csv') return printCsv(`${path}.csv`, options);
  return printPage(options, [path, { status: options.status }], ['INDEX', 'ID', 'STATUS', 'RUN', 'RESULT'], itemCells);
}

function concurrency(id: string, task: string, max_concurrency: number, options: GlobalOptions): Promise<void> {
  return withApi(options, 'works', async (api) => {
    const batch = await api.request<BatchState>('PATCH', route`/runs/${id}/tasks/${task}`, { max_concurrency });
    printResult(options, batch, () => [
      `${task} now runs ${batch.max_concurrency} at a time (${batchSummary(batch)}).`,
    ]);
  });
}

export function addBatchCommands(program: Command): void {
  addPageOptions(program.command('results'))
    .description("list the results of a batch's items")
    .argument('<run>')
    .argument('<task>', 'the batch')
    .option('--status <status>', 'succeeded, failed, or one status such as timeout')
    .addOption(
      new Option('--format <format>', 'print them all, with their inputs')
        .choices(['csv'])
        .conflicts(['limit', 'offset', 'json']),
    )
    .action(results);
  program
    .command('concurrency')
    .description('change how many items of a running batch are in flight')
    .argument('<run>')
    .argument('<task>', 'the batch')
    .argument('<count>', 'from 1 to 1000', wholeNumber)
    .action(concurrency);
}
