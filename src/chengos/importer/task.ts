import type { Report } from '../../definition/check/report.js';
import { asText, own, type JsonObject } from '../../values/json.js';
import { adapt } from './adapt.js';
import { embedded, isPlaceholder, savedValue, written, type Settings } from './settings.js';
import { inputKind, isModel, type Step } from './wiring.js';

const MESSAGE_INPUTS = ['context', 'user_message', 'task', 'user_message_rich'];

function savedSettings(step: Step, report: Report): Settings {
  const { config, ports, path, type } = step;
  const settings: Settings = new Map();
  for (const [key, value] of Object.entries(config).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const name = own(ports.aliases ?? {}, key) ?? key;
    const kind = inputKind(step, name);
    const saved = kind ? savedValue(value, kind) : value;
    if (isPlaceholder(value) || isPlaceholder(saved) || (name !== key && !isPlaceholder(config[name]))) continue;
    if (kind) settings.set(name, { live: [], saved });
    const harmless = own(ports.refused ?? {}, name);
    if (harmless !== undefined && asText(value).toLowerCase() !== asText(harmless)) {
      report.add('NOT_SUPPORTED', [...path, 'config', key], `Braid has nothing for this "${key}" of ${type}.`);
    }
  }
  return settings;
}

/** A live edge beats the run's input, which beats what was saved. Of several edges, the last in the file wins. */
function addLiveValues(step: Step, settings: Settings): void {
  const { id, wires, ports, isTool, type } = step;
  // `chat/input` reads the run's input by itself, and a tool gets its input from the model.
  const takesRunInput = !isTool && type !== 'chat/input';
  const wired = wires.flatMap(({ input }) => input ?? []);
  const { steering = [] } = ports;
  const isAimed = settings.has(steering[0] ?? '');
  const settled = steering.filter((name) => isAimed || settings.has(name));
  for (const name of new Set([...settings.keys(), ...wired, ...(takesRunInput ? (ports.open ?? []) : [])])) {
    const live = wires.flatMap(({ input, value }) => (input === name && value ? value : [])).reverse();
    const isFallback = live.length === 0 || settings.has(name);
    if (takesRunInput && isFallback) live.push(`inputs[?${JSON.stringify(id)}].${name}`);
    if (takesRunInput && wires.length === 0 && !settled.includes(name)) live.push(`inputs.?${name}`);
    settings.set(name, { live, saved: settings.get(name)?.saved });
  }
}

/** A node is skipped when all its edges are dead. A model also is when nothing is left for it to answer. */
function conditionOf(step: Step, settings: Settings): JsonObject {
  const messages = step.wires.filter(({ input }) => MESSAGE_INPUTS.includes(input ?? ''));
  const hasOwnMessage = MESSAGE_INPUTS.some((name) => settings.get(name)?.saved !== undefined);
  const deciding = isModel(step) && messages.length > 0 && !hasOwnMessage ? messages : step.wires;
  const tests = [...new Set(deciding.map(({ isLive }) => isLive))];
  if (tests.length === 0 || step.isTool) return {};
  const when = tests.length <= 3 ? tests.join(' || ') : `true in [${tests.join(', ')}]`;
  // Edges that neither decide nor fill an input still order the nodes.
  const others = step.wires.filter((wire) => !wire.input && !deciding.includes(wire)).map(({ from }) => from);
  return {
    ...(step.wires.length > 1 && { join: 'any' }),
    ...(others.length > 0 && { after: others }),
    when: embedded(when),
  };
}

export function taskOf(step: Step, report: Report): JsonObject {
  const { type, label, isTool, tools } = step;
  if (isTool && step.feedsOthers) {
    report.add('NOT_SUPPORTED', step.path, "This node is both a model's tool and a step. Use one copy for each.");
  }
  const settings = savedSettings(step, report);
  addLiveValues(step, settings);
  const condition = conditionOf(step, settings);
  const more = adapt(settings, step, isTool);
  const isWired = (name: string): boolean => step.wires.some(({ input }) => input === name);
  const input = {
    ...Object.fromEntries(Array.from(settings, ([name, one]) => [name, written(one, isWired(name))])),
    ...step.ports.fixed,
  };
  return {
    uses: type,
    // A tool keeps its node's description, which tells the model how to call it.
    ...(label !== undefined && !isTool && { description: label }),
    ...condition,
    ...(Object.keys(input).length > 0 && { with: input }),
    ...(tools.length > 0 && { tools }),
    ...(step.showsOutcome && { on_error: 'continue' }),
    ...more,
  };
}
