// Reads the nodes and edges out of any of the forms in which ChengOS has saved a workflow.
import type { Report } from '../../definition/check/report.js';
import type { KeyPath } from '../../expressions/compile.js';
import { isObject, valueAt, type Json, type JsonObject } from '../../values/json.js';
import { LIMITS } from '../../values/limits.js';

export interface GraphNode {
  id: string;
  type: string;
  label?: string;
  config: JsonObject;
  /** The ports that the editor named after the tools wired into them. */
  toolPorts: string[];
  path: KeyPath;
}

export interface GraphEdge {
  source: string;
  target: string;
  sourcePort?: string;
  targetPort?: string;
  path: KeyPath;
}

export function isChengos(value: Json): value is JsonObject {
  if (!isObject(value) || 'tasks' in value) return false;
  return Array.isArray(value['nodes']) || Array.isArray(valueAt(value, 'definition.nodes'));
}

/** The first of these fields that is filled in. */
export function textAt(value: Json, ...fields: string[]): string | undefined {
  const found = fields.map((field) => valueAt(value, field));
  const text = found.find((one) => typeof one === 'number' || (typeof one === 'string' && one.trim() !== ''));
  return typeof text === 'number' ? `${text}` : (text as string | undefined);
}

function listOf(file: JsonObject, key: string): [Json, KeyPath][] {
  const top = file[key];
  const path = Array.isArray(top) && top.length > 0 ? [key] : ['definition', key];
  const items = valueAt(file, path.join('.'));
  return Array.isArray(items) ? items.map((item, index) => [item, [...path, index]]) : [];
}

function toolPortsOf(node: Json): string[] {
  const ports = [valueAt(node, 'inputs'), valueAt(node, 'data.inputs')].flatMap((inputs): [string, Json][] => {
    if (Array.isArray(inputs)) return inputs.map((port) => [textAt(port, 'name') ?? '', port]);
    const properties = valueAt(inputs ?? null, 'properties');
    return isObject(properties) ? Object.entries(properties) : [];
  });
  return ports.filter(([, port]) => textAt(port, 'description')?.startsWith('Tool input for')).map(([name]) => name);
}

export function readGraph(file: JsonObject, report: Report): { nodes: GraphNode[]; edges: GraphEdge[] } {
  for (const [, path] of listOf(file, 'containers').slice(0, 1)) {
    report.add(
      'NOT_SUPPORTED',
      path,
      'Braid does not import containers, such as loops. Use "repeat" or tools/batch_subflow.',
    );
  }
  const nodes = new Map<string, GraphNode>();
  for (const [node, path] of listOf(file, 'nodes')) {
    const id = textAt(node, 'nodeId', 'id');
    const type = textAt(node, 'nodeType', 'data.type', 'node_type', 'type');
    const config = [valueAt(node, 'data.config'), valueAt(node, 'config')].filter(isObject);
    // In the current form `data` is only the editor's copy.
    if (valueAt(node, 'nodeId') !== undefined) config.reverse();
    if (id === undefined || type === undefined) report.add('MISSING_KEY', path, 'A node needs an id and a type.');
    else if (nodes.has(id)) report.add('DUPLICATE_KEY', path, `Two nodes have the id "${id}".`);
    else
      nodes.set(id, {
        id,
        type,
        label: textAt(node, 'name', 'data.label'),
        config: config[0] ?? {},
        toolPorts: toolPortsOf(node),
        path,
      });
    if (nodes.size > LIMITS.tasks) report.fail('LIMIT_EXCEEDED', [], `The limit is ${LIMITS.tasks} nodes.`);
  }

  const edges = listOf(file, 'edges').flatMap(([edge, path]) => {
    const source = textAt(edge, 'sourceNode', 'source_node', 'source') ?? '';
    const target = textAt(edge, 'targetNode', 'target_node', 'target') ?? '';
    const lost = [source, target].find((id) => !nodes.has(id));
    if (lost !== undefined)
      report.add('UNKNOWN_TASK', path, `This edge names the node "${lost}", which the file lacks.`);
    const sourcePort = textAt(edge, 'sourcePort', 'source_port', 'sourceHandle');
    const targetPort = textAt(edge, 'targetPort', 'target_port', 'targetHandle');
    return lost === undefined ? [{ source, target, sourcePort, targetPort, path }] : [];
  });
  return { nodes: [...nodes.values()], edges };
}
