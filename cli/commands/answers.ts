import type { Command } from 'commander';
import type { Approval } from '../../src/waits/shapes.js';
import { asText, type Json } from '../../src/values/json.js';
import { route } from '../api/api.js';
import { withApi } from '../client/connect.js';
import { jsonArgument } from '../arguments.js';
import { addPageOptions, printPage, type PageOptions } from '../client/pages.js';
import { printResult, type Part } from '../output/terminal.js';
import { localTime } from '../output/words.js';
import type { GlobalOptions } from '../settings.js';

function approvalCells({ id, workflow, requested_at, message, details }: Approval): Part[] {
  return [id, workflow, localTime(requested_at), details === null ? message : `${message} ${asText(details as Json)}`];
}

function approvals(options: PageOptions & { run?: string }): Promise<void> {
  return printPage(
    options,
    ['/approvals', { run_id: options.run }],
    ['APPROVAL', 'WORKFLOW', 'ASKED', 'MESSAGE'],
    approvalCells,
  );
}

function answer(
  id: string,
  approved: boolean,
  options: GlobalOptions & { reason?: string; by?: string },
): Promise<void> {
  return withApi(options, 'works', async (api) => {
    const approval = await api.post<Approval>(route`/approvals/${id}`, {
      approved,
      reason: options.reason,
      by: options.by,
    });
    printResult(options, approval, () => [`${approved ? 'Approved' : 'Rejected'}: ${approval.message}`]);
  });
}

function send(id: string, event: string, json: string | undefined, options: GlobalOptions): Promise<void> {
  const payload = json === undefined ? null : jsonArgument(json, 'The payload');
  return withApi(options, 'works', async (api) => {
    const sent = await api.post<{ run_id: string }>(route`/runs/${id}/events/${event}`, payload);
    printResult(options, sent, () => [`Sent ${event} to ${sent.run_id}.`]);
  });
}

export function addAnswerCommands(program: Command): void {
  addPageOptions(program.command('approvals'))
    .description('list the approvals that runs are waiting for')
    .option('--run <run>', 'only those of this run and its children')
    .action(approvals);
  for (const name of ['approve', 'reject']) {
    program
      .command(name)
      .description(`${name} what a run has asked`)
      .argument('<approval>', 'its id, from `braid approvals`')
      .option('--reason <text>', 'why')
      .option('--by <name>', 'who answers')
      .action((id: string, options: GlobalOptions) => answer(id, name === 'approve', options));
  }
  program
    .command('send')
    .description('send an event to a run')
    .argument('<run>')
    .argument('<event>')
    .argument('[payload]', 'as JSON')
    .action(send);
}
