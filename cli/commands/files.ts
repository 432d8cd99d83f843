// The commands that work on files alone, with no server.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import type { Catalog } from '../../src/catalog/catalog.js';
import { BraidError, describeProblem, type Problem } from '../../src/definition/errors.js';
import { toMermaid } from '../../src/definition/mermaid.js';
import { rootOf } from '../../src/definition/pins.js';
import type { Workflow } from '../../src/definition/workflow.js';
import { readText } from '../arguments.js';
import { EXIT } from '../exit-codes.js';
import { print, printJson, say } from '../output/terminal.js';
import { count, status } from '../output/words.js';
import { envOf, type GlobalOptions } from '../settings.js';
import { knownNodes } from '../user-nodes.js';
import { catalogOf, fromHere, placeOf } from '../workflow-files.js';

const SCHEMA_FILE = 'braid.schema.json';
const FIRST_FILE = 'hello.yaml';
const FIRST_WORKFLOW = `# yaml-language-server: $schema=./${SCHEMA_FILE}
name: hello
description: Greet somebody, after a pause that would survive a restart
inputs:
  name: { type: string, default: world }
tasks:
  pause:
    uses: utils/delay
    with: { duration: 1s }
  greet:
    uses: utils/set
    after: [pause]
    with:
      text: Hello, \${{ inputs.name }}!
outputs:
  greeting: \${{ tasks.greet.output.text }}
`;

async function check(files: string[], options: GlobalOptions & { graph?: boolean }): Promise<void> {
  const env = envOf(options);
  const nodes = await knownNodes(env);
  const catalogs = new Map<string, Catalog>();
  const checkOne = async (file: string): Promise<{ workflow?: Workflow; errors: Problem[] }> => {
    let folder = '';
    try {
      const place = placeOf(file, env);
      folder = place.folder;
      const catalog = catalogs.get(folder) ?? (await catalogOf(folder, nodes));
      catalogs.set(folder, catalog);
      return { workflow: rootOf(await catalog.pin(place.path)).workflow, errors: [] };
    } catch (error) {
      if (!(error instanceof BraidError)) throw error;
      const { code, message, problems } = error;
      if (problems.length === 0) return { errors: [{ code, path: '', message }] };
      return {
        errors: problems.map((problem) => ({ ...problem, file: problem.file ? fromHere(folder, problem.file) : file })),
      };
    }
  };

  const items = [];
  for (const file of files) {
    const { workflow, errors } = await checkOne(file);
    const graph = options.graph && workflow ? toMermaid(workflow) : undefined;
    items.push({ file, valid: workflow !== undefined, errors, graph });
    if (!workflow) process.exitCode = EXIT.badInput;
    if (options.json) continue;
    if (workflow)
      print(graph ?? [status('success', file), `  ${workflow.name}, ${count(workflow.tasks.length, 'task')}`]);
    else say([status('failure', file), `  ${count(errors.length, 'problem')}`], ...errors.map(describeProblem));
  }
  if (options.json) printJson({ items });
}

async function init(folder: string, options: GlobalOptions): Promise<void> {
  const { workflowFileSchema } = await import('../../src/definition/file-schema.js');
  const schema = workflowFileSchema(await knownNodes(envOf(options)));
  const first = join(folder, FIRST_FILE);
  const isNew = !existsSync(first);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, SCHEMA_FILE), `${JSON.stringify(schema)}\n`);
  if (isNew) writeFileSync(first, FIRST_WORKFLOW, { flag: 'wx' });
  print(
    isNew ? `Wrote ${first}, a first workflow.` : `Left ${first} as it is.`,
    `Wrote ${join(folder, SCHEMA_FILE)}, which gives editors completion and hints.`,
    '',
    `Run it: braid run ${first} --set name=Ada`,
  );
}

async function importFile(file: string, { id }: { id?: string }): Promise<void> {
  const { importChengos } = await import('../../src/definition/chengos/import.js');
  print(importChengos(await readText(file), { id, file }).trimEnd());
}

export function addFileCommands(program: Command): void {
  program
    .command('init')
    .description('write a first workflow, and the JSON Schema for editors')
    .argument('[dir]', 'where', '.')
    .action(init);
  program
    .command('check')
    .description('check workflow files and what they call, with no server')
    .argument('<files...>')
    .option('--graph', 'print each as a Mermaid flowchart')
    .action(check);
  program
    .command('import')
    .description('print a ChengOS file as a Braid workflow')
    .argument('<file>')
    .option('--id <uuid>', 'the id by which other workflows call it')
    .action(importFile);
}
