import type { NodeContract } from '../contract.js';
import type { KeyPath } from '../../expressions/compile.js';
import type { Json, JsonObject } from '../../values/json.js';
import { TASK_ID, TASK_KEYS } from '../keys.js';
import { LIMITS } from '../../values/limits.js';
import { suggest } from '../../values/nearest.js';
import type { Fields, Report } from './report.js';

export interface Entry {
  id: string;
  fields: Fields<typeof TASK_KEYS>;
  node: NodeContract | undefined;
  isTool: boolean;
}

/** A workflow that a task names literally. */
export interface Target {
  target: string;
  path: KeyPath;
}

export function idsOf(ids: string | number | (string | number)[] = []): string[] {
  return [...new Set([ids].flat().map(String))];
}

/** What is known of all of a file's tasks before any of them is compiled, and what compiling them finds. */
export class Outline {
  readonly entries = new Map<string, Entry>();
  readonly targets: Target[] = [];
  takesLong = false;
  private readonly nodes: Map<string, NodeContract>;

  constructor(
    readonly report: Report,
    nodes: readonly NodeContract[],
    tasks: JsonObject,
    readonly express: boolean,
  ) {
    this.nodes = new Map(nodes.map((node) => [node.type, node]));
    const given = Object.entries(tasks);
    if (given.length > LIMITS.tasks) {
      report.fail('LIMIT_EXCEEDED', ['tasks'], `There are ${given.length} tasks, and the limit is ${LIMITS.tasks}.`);
    }
    for (const [id, task] of given) this.addEntry(id, task);
    for (const { fields } of this.entries.values()) {
      for (const tool of idsOf(fields.tools).flatMap((id) => this.entries.get(id) ?? [])) tool.isTool = true;
    }
  }

  node(type: string | undefined, path: KeyPath): NodeContract | undefined {
    const node = type === undefined ? undefined : this.nodes.get(type);
    if (type !== undefined && !node) {
      const hint = suggest(type, [...this.nodes.keys()]);
      this.report.add('UNKNOWN_NODE', [...path, 'uses'], `There is no node "${type}".${hint}`);
    }
    return node;
  }

  entry(id: string, path: KeyPath): Entry | undefined {
    const entry = this.entries.get(id);
    if (!entry)
      this.report.add('UNKNOWN_TASK', path, `There is no task "${id}".${suggest(id, [...this.entries.keys()])}`);
    return entry;
  }

  /** A task that another may wait for or read. `last` says whether that other runs late enough for cleanup tasks. */
  dependency(id: string, path: KeyPath, last: boolean): Entry | undefined {
    const entry = this.entry(id, path);
    if (entry?.isTool) {
      this.report.add(
        'INVALID_DEPENDENCY',
        path,
        `"${id}" is a model's tool, so it has no status or output of its own.`,
      );
    } else if (entry?.fields.cleanup && !last) {
      this.report.add('INVALID_DEPENDENCY', path, `"${id}" is a cleanup task, so it runs only after this one.`);
    } else return entry;
    return undefined;
  }

  refuseInExpress(path: KeyPath, what: string): void {
    if (this.express)
      this.report.add('EXPRESS_CANNOT_WAIT', path, `${what} waits, which an express workflow cannot do.`);
  }

  private addEntry(id: string, task: Json): void {
    const path = ['tasks', id];
    if (!TASK_ID.test(id) || id === '__proto__') {
      this.report.add('INVALID_TASK_ID', path, 'An id is 1 to 64 letters, digits, "_" and "-", and not "__proto__".');
    }
    const fields = this.report.fields(TASK_KEYS, task ?? {}, path, ['uses']);
    this.entries.set(id, { id, fields, node: this.node(fields.uses, path), isTool: false });
  }
}
