import type { Command } from 'commander';
import type { WorkflowSummary } from '../../src/catalog/catalog.js';
import { BraidError } from '../../src/definition/errors.js';
import { asText, isObject, type Json, type JsonObject } from '../../src/definition/json.js';
import { suggest } from '../../src/definition/nearest.js';
import { route } from '../client/api.js';
import { withApi } from '../client/connect.js';
import { addPageOptions, printPage, type PageOptions } from '../client/pages.js';
import { columns, table } from '../output/table.js';
import { print, printResult, styled, type Line, type Part } from '../output/terminal.js';
import { envOf, type GlobalOptions } from '../settings.js';
import { catalogOf, nodesOfServer, placeOf } from '../workflow-files.js';

type Registered = Pick<WorkflowSummary, 'id' | 'name' | 'version'>;

interface NodeEntry {
  type: string;
  description: string;
  input: JsonObject;
  output: JsonObject;
}

function workflowCells({ name, id, version, path }: Registered & { path?: string | null }): Part[] {
  return [name, id, version?.slice(0, 12) ?? styled('red', 'has problems'), path ?? ''];
}

function workflows(options: PageOptions): Promise<void> {
  return printPage(options, ['/workflows'], ['NAME', 'ID', 'VERSION', 'FILE'], workflowCells);
}

async function register(files: string[], options: GlobalOptions): Promise<void> {
  const places = files.map((file) => placeOf(file, envOf(options)));
  // Here --workflows only says what the paths are relative to.
  await withApi({ ...options, workflows: undefined }, 'reads', async (api) => {
    const nodes = await nodesOfServer(api);
    const sources = new Map<string, string>();
    // All are checked before any is sent, and what a file calls goes before the file.
    for (const { folder, path } of places) {
      const called = Object.entries(await (await catalogOf(folder, nodes)).filesOf(path));
      for (const [file, source] of called.reverse()) {
        if ((sources.get(file) ?? source) !== source) {
          throw new BraidError(
            'AMBIGUOUS_WORKFLOW',
            `Two files would be ${file}. Set --workflows to a folder that holds both.`,
          );
        }
        sources.set(file, source);
      }
    }
    const items: Registered[] = [];
    for (const [path, source] of sources)
      items.push(await api.upload(`/workflows?${new URLSearchParams({ path }).toString()}`, source));
    printResult(options, { items }, () => table(['NAME', 'ID', 'VERSION'], items.map(workflowCells)));
  });
}

function unregister(workflow: string, options: GlobalOptions): Promise<void> {
  return withApi(options, 'reads', async (api) => {
    await api.request('DELETE', route`/workflows/${workflow}`);
    if (!options.json) print(`Removed ${workflow}.`);
  });
}

function typeOf(schema: Json): string {
  if (!isObject(schema)) return 'any';
  const { anyOf, type = 'any' } = schema;
  if (Array.isArray(anyOf)) return [...new Set(anyOf.map(typeOf))].join(' | ');
  return ([type].flat() as string[]).join(' | ');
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
    return [`  ${name}`, styled('dim', typeOf(schema)), notes.filter((note) => typeof note === 'string').join(' ')];
  });
  return rows.length === 0 ? [] : ['', [styled('bold', heading)], ...columns(rows)];
}

function nodes(type: string | undefined, options: GlobalOptions): Promise<void> {
  return withApi(options, 'reads', async (api) => {
    const catalog = await api.get<{ items: NodeEntry[] }>('/nodes');
    const rows = catalog.items.map((node) => [node.type, node.description]);
    if (type === undefined) return printResult(options, catalog, () => table(['NODE', 'WHAT IT DOES'], rows));
    const node = catalog.items.find((item) => item.type === type);
    if (!node)
      throw new BraidError(
        'UNKNOWN_NODE',
        `There is no node "${type}".${suggest(
          type,
          catalog.items.map((item) => item.type),
        )}`,
      );
    printResult(options, node, () => [
      node.description,
      ...portLines('Inputs', node.input),
      ...portLines('Outputs', node.output),
    ]);
  });
}

export function addCatalogCommands(program: Command): void {
  addPageOptions(program.command('workflows'))
    .description('list the workflows that the server can run')
    .action(workflows);
  program
    .command('register')
    .description('upload workflow files, and the files that they call, to the server')
    .argument('<files...>')
    .action(register);
  program
    .command('unregister')
    .description('remove an uploaded workflow')
    .argument('<workflow>', 'a name or UUID')
    .action(unregister);
  program
    .command('nodes')
    .description("list the nodes, or one node's inputs and outputs")
    .argument('[node]')
    .action(nodes);
}
