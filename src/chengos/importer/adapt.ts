// The node types whose inputs do not map one to one.
import { asText, isObject, own, type JsonObject } from '../../values/json.js';
import type { GraphNode } from './graph.js';
import { expressionOf, savedValue, type Setting, type Settings } from './settings.js';

const DEFAULT_DELAY = 1000;
const DEFAULT_APPROVAL_SECONDS = 300;

/** Changes the settings into the Braid node's inputs, and gives any other keys of the task. */
type Adapter = (settings: Settings, node: GraphNode, isTool: boolean) => JsonObject | void;

function take(settings: Settings, name: string): Setting | undefined {
  const setting = settings.get(name);
  settings.delete(name);
  return setting;
}

/** The texts that are there, one after the other. */
function joined(parts: (Setting | undefined)[], separator: string): Setting {
  const given = parts.filter((part) => part !== undefined);
  if (given.length === 1) return given[0] as Setting;
  return {
    live: [
      `[${given.map(expressionOf).join(', ')}].filter(t, t != null && t != '').join(${JSON.stringify(separator)})`,
    ],
  };
}

const model: Adapter = (settings) => {
  const rich = take(settings, 'user_message_rich');
  const parts = [take(settings, 'user_message'), take(settings, 'task')];
  if (parts.some(Boolean)) settings.set('user_message', joined(parts, '\n\n'));
  // The rich message repeats the plain one and the context's last message, so it counts only without them.
  if (rich) {
    const plain = expressionOf(settings.get('user_message'));
    const alone = `${plain}.orValue('') == '' && ${expressionOf(settings.get('context'))} == null`;
    settings.set('user_message', { live: [`${alone} ? ${expressionOf(rich)}.?text : ${plain}`] });
  }
  const format = take(settings, 'response_format')?.saved;
  if ((isObject(format) ? format['type'] : format) === 'json_object')
    settings.set('json_mode', { live: [], saved: true });
};

const ADAPTERS: Record<string, Adapter> = {
  'ai/llm': model,
  'agent/react_agent': model,
  'chat/input'(settings, { id }) {
    const { live = [], saved } = take(settings, 'raw_input') ?? {};
    if (live.length > 0) settings.set('message', { live });
    if (saved !== undefined) settings.set('raw_input', { live: [], saved });
    settings.set('node_id', { live: [], saved: id });
  },
  'utils/delay'(settings) {
    const { live = [], saved = DEFAULT_DELAY } = take(settings, 'delay_value') ?? {};
    const unit = asText(take(settings, 'delay_unit')?.saved ?? '').toLowerCase();
    const suffix = /^(s|min|h|d)/.exec(unit)?.[0].charAt(0) ?? 'ms';
    settings.set('duration', { live: [`string(${expressionOf({ live, saved })}) + '${suffix}'`] });
  },
  'utils/approver'(settings, { config, label }, isTool) {
    const question = [take(settings, 'action_name'), take(settings, 'description')];
    const details = ['risk_level', 'param_summary'].flatMap((name) => {
      const setting = take(settings, name);
      return setting ? `'${name}': ${expressionOf(setting)}` : [];
    });
    if (question.some(Boolean)) settings.set('message', joined(question, ': '));
    else if (label && !isTool) settings.set('message', { live: [], saved: label });
    if (details.length > 0) settings.set('details', { live: [`{${details.join(', ')}}`] });
    // A rejection or a timeout is an answer, not a failure.
    const timeout = savedValue(config['timeout_secs'] ?? '', 'number') || DEFAULT_APPROVAL_SECONDS;
    return { timeout, ...(!isTool && { on_error: 'continue' }) };
  },
  // The child's id is that of another server, so it is looked for only when the call is made.
  'tools/subflow'(settings) {
    const target = settings.get('workflow_path');
    if (target?.live.length === 0) settings.set('workflow_path', { live: [`string(${expressionOf(target)})`] });
  },
  'tools/schedule'(settings, _node, isTool) {
    const action = settings.get('action');
    if (action?.saved === 'create') action.saved = 'create_task';
    const isOnce = settings.get('mode')?.saved === 'once';
    if (isOnce && !settings.has('frequency')) settings.set('frequency', { live: [], saved: 'once' });
    if (isOnce || isTool) settings.set('mode', { live: [], saved: 'manual' });
  },
};

export function adapt(settings: Settings, node: GraphNode, isTool: boolean): JsonObject {
  return own(ADAPTERS, node.type)?.(settings, node, isTool) ?? {};
}
