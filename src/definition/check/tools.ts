import { TOOL_KEYS } from '../keys.js';
import type { Tool } from '../workflow.js';
import { compileCall } from './call.js';
import { idsOf, type Entry, type Outline } from './outline.js';
import { givenPorts, openPorts } from './ports.js';
import { addNeed, type Needs } from './reads.js';

/** What model providers accept as a tool's name. */
const TOOL_NAME = /^[\w-]+$/;
const DEEPEST = 32;

/** Compiles each task that serves as a tool once, however many models have it. */
export class Toolbox {
  private readonly compiled = new Map<string, { tool: Tool; needs: Needs }>();
  private readonly open: string[] = [];

  constructor(private readonly outline: Outline) {}

  /** The tools of a model task. What they read is added to its `needs`. */
  toolsOf({ id, fields, node }: Entry, needs: Needs): { tools?: Tool[] } {
    const path = ['tasks', id, 'tools'];
    const ids = idsOf(fields.tools);
    if (ids.length === 0) return {};
    if (node && !node.takesTools) this.outline.report.add('KEY_NOT_ALLOWED', path, `${node.type} takes no tools.`);
    const tools = ids.flatMap((toolId) => {
      const entry = this.outline.entry(toolId, path);
      const found = entry && this.compile(entry);
      for (const [task, need] of found?.needs ?? []) addNeed(needs, task, need);
      return found?.tool ?? [];
    });
    return { tools };
  }

  compile(entry: Entry): { tool: Tool; needs: Needs } | undefined {
    const { id } = entry;
    const { report } = this.outline;
    if (this.open.includes(id)) {
      const chain = [...this.open.slice(this.open.indexOf(id)), id].join(' → ');
      report.add('CYCLE', ['tasks', id, 'tools'], `These tasks are each other's tools: ${chain}.`);
    } else if (this.open.length >= DEEPEST) {
      report.fail('LIMIT_EXCEEDED', ['tasks', id], `Tools are nested deeper than the limit, ${DEEPEST} levels.`);
    } else if (!this.compiled.has(id)) {
      this.open.push(id);
      this.compiled.set(id, this.build(entry));
      this.open.pop();
    }
    return this.compiled.get(id);
  }

  private build(entry: Entry): { tool: Tool; needs: Needs } {
    const { id, fields, node } = entry;
    const { outline } = this;
    const path = ['tasks', id];
    for (const key of Object.keys(fields).filter((name) => !Object.hasOwn(TOOL_KEYS, name))) {
      const message = `"${id}" is a tool, which runs when its model calls it, so it cannot have "${key}".`;
      outline.report.add('KEY_NOT_ALLOWED', [...path, key], message);
    }
    if (!TOOL_NAME.test(id)) {
      outline.report.add(
        'INVALID_TASK_ID',
        path,
        `Models accept only ASCII letters, digits, "_" and "-" in a tool's id.`,
      );
    }

    const needs: Needs = new Map();
    let holdsSecret = false;
    const onSecret = (): void => void (holdsSecret = true);
    const call = compileCall(fields, node, path, { outline, needs, stage: 'task', onSecret }, true);
    const fixed = givenPorts(call.with);
    if (!fixed) {
      const message = `A tool's "with" must name its inputs, so that the others can be left to the model.`;
      outline.report.add('INVALID_VALUE', [...path, 'with'], message);
    } else if (holdsSecret && call.uses === 'tools/http' && !fixed.has('url')) {
      const message = `This tool carries a secret, so it must set "url". Otherwise the model would choose where the secret goes.`;
      outline.report.add('SECRET_NOT_ALLOWED', [...path, 'with'], message);
    }
    const description = fields.description ?? node?.description ?? '';
    const parameters = node && fixed ? openPorts(node, fixed) : {};
    return { tool: { name: id, description, parameters, ...call, ...this.toolsOf(entry, needs) }, needs };
  }
}
