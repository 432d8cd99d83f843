// Rewrites the field tables in docs/ from the nodes' contracts. With --check it only reports pages that are out of date.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { jsonSchemaOf } from '../dist/src/definition/contract.js';
import { typeName } from '../dist/src/definition/type-name.js';
import { effectNodes, nodeContracts } from '../dist/src/effect-nodes.js';

const BLOCK = /(<!-- fields of (\S+) -->\n)[^]*?(<!-- end -->)/g;
const nodes = nodeContracts(effectNodes({}));

const typeOf = (field) => field.enum?.map((value) => `\`${value}\``).join(', ') ?? typeName(field);

function table(schema, io) {
  const { properties = {}, required = [] } = jsonSchemaOf(schema, io);
  const rows = Object.entries(properties).map(([name, field]) => {
    const fallback =
      'default' in field ? `\`${JSON.stringify(field.default)}\`` : required.includes(name) ? 'required' : '';
    return [`\`${name}\``, typeOf(field), ...(io === 'input' ? [fallback] : []), field.description ?? ''];
  });
  const head = [io, 'type', ...(io === 'input' ? ['default'] : []), 'meaning'];
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |\n`;
  return rows.length === 0 ? '' : `\n${[head, head.map(() => '---'), ...rows].map(line).join('')}`;
}

const documented = new Set();
const problems = [];
for (const name of readdirSync('docs', { recursive: true }).filter((file) => file.endsWith('.md'))) {
  const filepath = `docs/${name}`;
  const page = readFileSync(filepath, 'utf8');
  const filled = page.replace(BLOCK, (_block, start, type, end) => {
    const node = nodes.find((other) => other.type === type);
    if (!node) throw new Error(`${filepath} asks for the fields of "${type}", which is no node.`);
    documented.add(type);
    return `${start}${table(node.input, 'input')}${table(node.output, 'output')}\n${end}`;
  });
  const formatted = await format(filled, { ...(await resolveConfig(filepath)), filepath });
  if (formatted === page) continue;
  if (process.argv.includes('--check')) problems.push(`${filepath} is out of date. Run: npm run docs`);
  else writeFileSync(filepath, formatted);
}
for (const { type } of nodes) if (!documented.has(type)) problems.push(`No page has <!-- fields of ${type} -->.`);
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
