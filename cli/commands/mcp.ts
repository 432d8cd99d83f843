import type { Command } from 'commander';
import type { GlobalOptions } from '../settings.js';

export function addMcpCommands(program: Command): void {
  program
    .command('mcp')
    .description("offer Braid's workflows and core nodes to a model, as an MCP server on stdio")
    .action(async (options: GlobalOptions) => {
      const { serveMcp } = await import('../mcp/server.js');
      await serveMcp(options, program.version() ?? '');
    });
}
