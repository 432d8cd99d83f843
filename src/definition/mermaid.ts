import type { Call, Workflow } from './workflow.js';

/** Mermaid reads `#35;` as a character's code, so nothing in a name can end the label. */
function label(...lines: string[]): string {
  const escaped = lines.map((line) => line.replace(/[^\p{L}\p{M}\p{N} _/-]/gu, (sign) => `#${sign.codePointAt(0)};`));
  return `"${escaped.join('<br/>')}"`;
}

function drawTools(owner: string, { tools = [] }: Call): string[] {
  return tools.flatMap((tool, index) => {
    const key = `${owner}_${index}`;
    return [`${owner} -. tool .- ${key}([${label(tool.name, tool.uses)}])`, ...drawTools(key, tool)];
  });
}

export function toMermaid({ tasks }: Workflow): string {
  // Ids such as `end` mean something to Mermaid, so tasks go by number.
  const keys = new Map(tasks.map(({ id }, index) => [id, `t${index}`]));
  const boxes = tasks.map((task) => {
    const notes = [
      task.when && 'conditional',
      task.repeat && 'repeats',
      task.undo && 'has undo',
      task.cleanup && 'cleanup',
    ];
    return `${keys.get(task.id)}[${label(task.id, task.uses, ...notes.filter((note) => typeof note === 'string'))}]`;
  });
  const arrows = tasks.flatMap((task, index) => [
    ...task.needs.map(
      ({ task: from, need }) => `${keys.get(from)} ${need === 'output' ? '-->' : `-- ${need} -->`} t${index}`,
    ),
    ...(task.stopOn ?? []).map((from) => `${keys.get(from)} -. stops .-> t${index}`),
    ...drawTools(`t${index}`, task),
  ]);
  return ['flowchart TD', ...boxes, ...arrows].join('\n  ') + '\n';
}
