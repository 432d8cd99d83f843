import type { Report } from '../../definition/check/report.js';
import { own } from '../../values/json.js';
import type { GraphEdge, GraphNode } from './graph.js';
import { NODE_TYPES, type NodeType, type PortKind } from './node-types.js';
import { wiredValue } from './settings.js';

/** Whoever wires one of these wants to see a failure, not to be stopped by it. */
const OUTCOME_PORTS = ['status', 'error', 'status_code', 'approved', 'success'];
const TEXT_PORTS = ['user_message', 'text', 'body', 'reply', 'final_answer', 'preview_content', 'model_override'];
const DATA_PORTS = ['context', 'agent_context', 'child_context', 'llm_config', 'fallback_out', 'user_message_rich'];
const BRANCH = /^branch_\d+$/;

interface Wire {
  /** The task that it comes from. */
  from: string;
  /** The input that it fills, with an expression for the value; neither if it only orders the two nodes. */
  input?: string;
  value?: string;
  /** An expression that holds when the edge carries something. */
  isLive: string;
}

/** A node on its way to becoming a task. */
export interface Step extends GraphNode {
  task: string;
  ports: NodeType;
  /** Its incoming edges, in file order. */
  wires: Wire[];
  tools: string[];
  isTool: boolean;
  feedsOthers: boolean;
  showsOutcome: boolean;
}

export function isModel({ type }: GraphNode): boolean {
  return type === 'ai/llm' || type === 'agent/react_agent';
}

export function inputKind({ type, ports }: Step, name: string): PortKind | undefined {
  return type === 'utils/condition_router' && BRANCH.test(name) ? 'any' : own(ports.inputs, name);
}

export function outputOf({ type, ports, task }: Step, port: string): string | undefined {
  const isBranch = type === 'utils/condition_router' && BRANCH.test(port);
  return (isBranch ? `@.output.?${port}` : own(ports.outputs, port))?.replaceAll('@', `tasks.${task}`);
}

export function stepsOf(nodes: GraphNode[], report: Report): Map<string, Step> {
  const steps = new Map<string, Step>();
  const taken = new Set<string>();
  for (const node of nodes) {
    const ports = own(NODE_TYPES, node.type);
    if (!ports) {
      report.add('NOT_SUPPORTED', node.path, `Braid cannot import the node type "${node.type}".`);
      continue;
    }
    // ASCII, since a task may be a model's tool.
    const words =
      (node.label ?? '')
        .normalize('NFD')
        .replace(/\p{M}/gu, '')
        .toLowerCase()
        .match(/[a-z0-9]+/g) ?? [];
    const stem = /^[a-z]/.test(words[0] ?? '') ? words.join('_').slice(0, 50) : node.type.replace('/', '_');
    let task = stem;
    for (let count = 2; taken.has(task); count++) task = `${stem}_${count}`;
    taken.add(task);
    steps.set(node.id, {
      ...node,
      task,
      ports,
      wires: [],
      tools: [],
      isTool: false,
      feedsOthers: false,
      showsOutcome: false,
    });
  }
  return steps;
}

function converted(value: string, from: string, kind: PortKind): string {
  const fitsAlready = kind === 'text' ? TEXT_PORTS.includes(from) : DATA_PORTS.includes(from) || BRANCH.test(from);
  return fitsAlready ? value : wiredValue(value, kind);
}

/** Records an edge on its two ends. Gives a warning if it names a port that does not exist. */
export function connect(edge: GraphEdge, source: Step, target: Step, report: Report): string | undefined {
  const from = edge.sourcePort ?? Object.keys(source.ports.outputs)[0] ?? '';
  const given = edge.targetPort ?? Object.keys(target.ports.inputs)[0] ?? '';
  const into = own(target.ports.aliases ?? {}, given) ?? given;
  const kind = inputKind(target, into);
  if (isModel(target) && (/^(tools$|tool_)/.test(into) || target.toolPorts.includes(into))) {
    source.isTool = true;
    if (!target.tools.includes(source.task)) target.tools.push(source.task);
    return undefined;
  }

  source.feedsOthers = true;
  source.showsOutcome ||= OUTCOME_PORTS.includes(from);
  const value = outputOf(source, from);
  const isLeftOut = source.ports.leftOut?.includes(from) ?? false;
  const refuse = (what: string): void => report.add('NOT_SUPPORTED', edge.path, `Braid has nothing for ${what}.`);
  if (Object.hasOwn(target.ports.refused ?? {}, into)) refuse(`an edge into "${into}" of ${target.type}`);
  if (isLeftOut && kind && target.type !== 'utils/preview') refuse(`the output "${from}" of ${source.type}`);
  target.wires.push({
    from: source.task,
    isLive: value ? `${value} != null` : `tasks.${source.task}.output != null`,
    ...(value && kind && { input: into, value: converted(value, from, kind) }),
  });

  const lacks = (step: Step, port: string): string =>
    `${step.type} has no port ${JSON.stringify(port)}, so the edge from ${source.task} to ${target.task} only orders them.`;
  if (!value && !isLeftOut) return lacks(source, from);
  return kind || target.ports.ignored?.includes(into) ? undefined : lacks(target, into);
}
