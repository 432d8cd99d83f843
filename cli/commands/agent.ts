import { Option, type Command } from 'commander';
import type { Run } from '../../src/runs/shapes.js';
import { BraidError } from '../../src/values/errors.js';
import { agentTurnPlan, type AgentTurn } from '../../src/workspaces/turn.js';
import { withApi } from '../client/connect.js';
import { followRun } from '../client/follow.js';
import { print } from '../output/terminal.js';
import type { WorkspaceOptions } from '../workspace/claim.js';
import { addAllowOption, openWorkspace } from './workspace.js';

type AgentOptions = WorkspaceOptions & Pick<AgentTurn, 'unattended'> & { workspace: string };

async function takeTurn(prompt: string, options: AgentOptions): Promise<void> {
  if (prompt.trim() === '') throw new BraidError('INVALID_INPUT', 'The prompt is empty.');
  const workspace = await openWorkspace(options.workspace, options);
  const plan = agentTurnPlan({ workspace: workspace.folder.id, prompt, unattended: options.unattended });
  await withApi(options, 'works', (api, connection) =>
    workspace.during(connection, async () => {
      const printOutput = (output: unknown): void => print((output as { response: string }).response);
      await followRun(connection, options, await api.post<Run>('/runs', plan), { printOutput });
    }),
  );
}

export function addAgentCommands(program: Command): void {
  addAllowOption(program.command('agent'))
    .description('run one agent turn in a folder now, and print its answer; Ctrl-C cancels it')
    .argument('<prompt>')
    .option('--workspace <dir>', 'the folder', '.')
    .addOption(
      new Option('--unattended <rule>', 'what to do when an approval is needed')
        .choices(['wait', 'fail_fast'])
        .default('wait'),
    )
    .action(takeTurn);
}
