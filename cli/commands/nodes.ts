import type { Command } from 'commander';
import { BraidError } from '../../src/values/errors.js';
import { asText, isObject, type JsonObject } from '../../src/values/json.js';
import { typeName } from '../../src/definition/type-name.js';
import { suggest } from '../../src/values/nearest.js';
import { withApi } from '../client/connect.js';
import { columns, table } from '../output/table.js';
import { printResult, styled, type Line, type Part } from '../output/terminal.js';
import type { GlobalOptions } from '../settings.js';

interface NodeEntry {
  type: string;
  description: string;
  input: JsonObject;
  output: JsonObject;
}

function portLines(heading: 'Inputs' | 'Outputs', { properties, required }: JsonObject): Line[] {
  const rows = Object.entries(isObject(properties) ? properties : {}).map(([name, schema]): Part[] => {
    const { description, default: fallback, enum: values } = isObject(schema) ? schema : ({} as JsonObject);
    const isRequired = heading === 'Inputs' && Array.isArray(required) && required.includes(name);
    const notes = [
      isRequired && 'Required.',
      description,
      Array.isArray(values) && `One of ${values.map(asText).join(', ')}.`,
      fallback !== undefined && `Default: ${JSON.stringify(fallback)}.`,
    ];
    return [`  ${name}`, styled('dim', typeName(schema)), notes.filter((note) => typeof note === 'string').join(' ')];
  });
  return rows.length === 0 ? [] : ['', [styled('bold', heading)], ...columns(rows)];
}

function nodes(type: string | undefined, options: GlobalOptions): Promise<void> {
  return withApi(options, 'reads', async (api) => {
    const catalog = await api.get<{ items: NodeEntry[] }>('/nodes');
    const rows = catalog.items.map((node) => [node.type, node.description]);
    if (type === undefined) return printResult(options, catalog, () => table(['NODE', 'WHAT IT DOES'], rows));
    const node = catalog.items.find((item) => item.type === type);
    const known = catalog.items.map((item) => item.type);
    if (!node) throw new BraidError('UNKNOWN_NODE', `There is no node "${type}".${suggest(type, known)}`);
    printResult(options, node, () => [
      node.description,
      ...portLines('Inputs', node.input),
      ...portLines('Outputs', node.output),
    ]);
  });
}

export function addNodesCommand(program: Command): void {
  program
    .command('nodes')
    .description("list the nodes, or one node's inputs and outputs")
    .argument('[node]')
    .action(nodes);
}
