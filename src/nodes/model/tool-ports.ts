// Which of a tool's ports its model may fill, and with what the tool is then called.
import { givenPorts } from '../../definition/check/ports.js';
import { BraidError, messageOf } from '../../values/errors.js';
import type { Template } from '../../expressions/template.js';
import { parseJson } from '../../values/json-text.js';
import { isObject, own, type Json, type JsonObject } from '../../values/json.js';
import { suggest } from '../../values/nearest.js';
import type { Tool } from '../../definition/workflow.js';
import type { ToolOffer } from './exchange.js';

const SCHEDULE = 'tools/schedule';
const BATCH = 'tools/batch_subflow';

const CALL_INTERNALS = ['call_stack', 'conversation_id', 'agent_context'];
const APPROVAL_RULES = ['unattended', 'approval_timeout_seconds'];
const INTERNAL_PORTS: Record<string, string[]> = {
  'workspace/write_file': APPROVAL_RULES,
  'workspace/run_command': APPROVAL_RULES,
  'tools/subflow': CALL_INTERNALS,
  [BATCH]: CALL_INTERNALS,
  [SCHEDULE]: ['mode'],
  'ai/llm': ['llm_config'],
  'agent/react_agent': ['llm_config'],
};

const MODEL_SETTINGS = { llm_config: ['model', 'temperature', 'max_tokens', 'json_mode', 'timeout_seconds'] };
/** For a port that `with` fixes, the open ports that would win over it. */
const OUTRANKED_BY: Record<string, Record<string, string[]>> = {
  'tools/subflow': { agent_context: ['child_context'], input_data: ['child_context'] },
  'ai/llm': MODEL_SETTINGS,
  'agent/react_agent': MODEL_SETTINGS,
};

function fixedPorts(tool: Tool): Map<string, Template> {
  return givenPorts(tool.with) ?? new Map<string, Template>();
}

function closedPorts(tool: Tool): string[] {
  const fixed = [...fixedPorts(tool).keys()];
  const stronger = fixed.flatMap((port) => own(own(OUTRANKED_BY, tool.uses) ?? {}, port) ?? []);
  return [...fixed, ...stronger, ...(own(INTERNAL_PORTS, tool.uses) ?? [])];
}

function openProperties(tool: Tool): JsonObject {
  const closed = closedPorts(tool);
  const properties = Object.entries((tool.parameters['properties'] ?? {}) as JsonObject);
  return Object.fromEntries(properties.filter(([port]) => !closed.includes(port)));
}

export function offerOf(tool: Tool): ToolOffer {
  const parameters = { ...tool.parameters, properties: openProperties(tool) };
  return { name: tool.name, description: tool.description, parameters };
}

function badArguments(message: string): BraidError {
  return new BraidError('INVALID_ARGUMENTS', message);
}

export function parseArguments(text: string): JsonObject {
  let args: Json;
  try {
    args = parseJson(text.trim() || '{}');
  } catch (error) {
    throw badArguments(`The arguments are not JSON: ${messageOf(error)}`);
  }
  if (!isObject(args)) throw badArguments('The arguments must be a JSON object.');
  return args;
}

function checkOpen(tool: Tool, args: JsonObject): void {
  const closed = closedPorts(tool);
  const open = Object.keys(openProperties(tool));
  const takesAny = tool.parameters['additionalProperties'] !== false;
  const stray = Object.keys(args).find((name) => closed.includes(name) || !(takesAny || open.includes(name)));
  if (stray !== undefined) throw badArguments(`${tool.name} has no parameter "${stray}".${suggest(stray, open)}`);

  // With no workflow for the whole batch, each item is a subflow call, whose inputs win over the batch's.
  const { items, workflow_path: shared } = args;
  if (tool.uses !== BATCH || shared || closed.includes('workflow_path') || !Array.isArray(items)) return;
  const inItem = closed.find((port) => items.some((item) => isObject(item) && Object.hasOwn(item, port)));
  if (inItem !== undefined) throw badArguments(`An item of ${tool.name} cannot set "${inItem}".`);
}

/** The call that a model's arguments ask for. Throws if they set what is not the model's to set. */
export function bindTool(tool: Tool, args: JsonObject, workflowId: string): { tool: Tool; args: JsonObject } {
  checkOpen(tool, args);
  if (tool.uses !== SCHEDULE) return { tool, args };

  const fixed = fixedPorts(tool);
  // `mode: llm` says that a model is to fill the rest, which has now happened.
  fixed.delete('mode');
  const valueOf = (port: string): Json | undefined => {
    const template = fixed.get(port);
    if (!template) return args[port];
    return template[0] === 'literal' ? template[1] : true;
  };
  const action = valueOf('action');
  // An expression's value is not known yet, but a call with an id creates nothing: the default would retarget it.
  const creates =
    action === true ? !valueOf('id') : typeof action === 'string' && action.toLowerCase() === 'create_task';
  if (creates && !valueOf('workflow_id') && !valueOf('agent_prompt')) fixed.set('workflow_id', ['literal', workflowId]);
  return { tool: { ...tool, with: ['object', [...fixed.keys()], [...fixed.values()]] }, args };
}
