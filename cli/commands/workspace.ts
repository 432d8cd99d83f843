import type { Command } from 'commander';
import { connect } from '../client/connect.js';
import { say, styled } from '../output/terminal.js';
import { collect, envOf } from '../settings.js';
import type { LocalWorkspace, WorkspaceOptions } from '../workspace/claim.js';

export function addAllowOption(command: Command): Command {
  const meaning =
    'a command that needs no approval, word for word; end it in " *" for any further arguments; repeatable';
  return command.option('--allow <command>', meaning, collect);
}

export async function openWorkspace(path: string, options: WorkspaceOptions): Promise<LocalWorkspace> {
  const { LocalWorkspace } = await import('../workspace/claim.js');
  return LocalWorkspace.open(path, options);
}

async function serveFolder(path: string, options: WorkspaceOptions): Promise<void> {
  const workspace = await openWorkspace(path, options);
  const connection = await connect(options, 'works');
  const [{ Lifetime }, { openLog }] = await Promise.all([import('../server/lifetime.js'), import('../server/log.js')]);
  const log = await openLog(envOf(options));
  const life = new Lifetime(log);
  await life.run(async () => {
    const worker = await workspace.tryToServe(connection, log);
    if (!worker) throw workspace.alreadyServed('End that one first.');
    life.onEnd(() => worker.stop());
    worker.stopped.catch((error: unknown) => life.fail(error));
    const { folder, allowList } = workspace;
    say(
      [styled('bold', 'The workspace is ready'), `  ${folder.root}`, styled('dim', `  ${folder.id}`)],
      `Commands that need no approval: ${allowList.entries.join(', ') || 'none'}`,
    );
  });
}

export function addWorkspaceCommands(program: Command): void {
  addAllowOption(program.command('workspace'))
    .description("serve a folder to agents' turns, until Ctrl-C")
    .argument('[dir]', 'the folder', '.')
    .action(serveFolder);
}
