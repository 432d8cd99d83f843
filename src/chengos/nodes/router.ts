import { z } from 'zod';
import { parsedIfJson } from '../importer/json-in-text.js';
import { BraidError } from '../../values/errors.js';
import { plain } from '../../values/exact.js';
import { asText, isObject, valueAt, type Json, type JsonObject } from '../../values/json.js';
import { suggest } from '../../values/nearest.js';
import { toContext } from '../../nodes/conversation.js';
import { definePure } from '../../engine/node.js';
import { anyValue, choice } from './ports.js';
import { describeRules, matches, parseRule, type Rule } from './rules.js';

const BRANCH = /^branch_(0|[1-9]\d{0,2})$/;

const ports = {
  context: anyValue('The conversation that a branch carries on.'),
  response: anyValue('An object, or its JSON text.'),
  custom_data: anyValue('An object, or its JSON text.'),
  payload_source: choice(['response', 'context', 'custom_data'])
    .nullish()
    .describe('What the rules test. Default: response.'),
  mode: choice(['advanced', 'simple']).nullish().describe('`simple` uses the first rule alone.'),
  match_policy: choice(['all', 'first']).nullish().describe('Which of the matching branches fire. Default: all.'),
  fallback_mode: choice(['fallback_output', 'none', 'output0']).nullish().describe('What fires when no rule matches.'),
  strict_mode: z.boolean().nullish().describe('Fail on a payload that is not JSON, in place of falling back.'),
  branch_fields: z
    .array(z.unknown())
    .max(1000)
    .nullish()
    .describe('The rules as a list, in place of `branch_0`, `branch_1`, ….'),
};

const input = z.looseObject(ports).superRefine((given, issues) => {
  for (const name of Object.keys(given).filter((key) => !Object.hasOwn(ports, key) && !BRANCH.test(key))) {
    const message = `There is no input "${name}".${suggest(name, [...Object.keys(ports), 'branch_0'])}`;
    issues.addIssue({ code: 'custom', path: [name], message, params: { code: 'UNKNOWN_PORT' } });
  }
});
type Input = z.output<typeof input>;

/** By branch number; a number that the input lacks has no rule. */
function rulesOf(given: Input): (Rule | undefined)[] {
  const rules = (given.branch_fields ?? []).map((slot, index) => parseRule(slot as Json, `branch_fields.${index}`));
  for (const [port, slot] of Object.entries(given)) {
    const index = Number(BRANCH.exec(port)?.[1]);
    if (!Number.isNaN(index)) rules[index] = parseRule(slot as Json, port) ?? rules[index];
  }
  return Array.from(rules);
}

function payloadOfContext(value: Json | undefined): JsonObject {
  const { history, metadata = null } = toContext(value);
  const layers = [metadata, valueAt(metadata, 'route_shortcut.value'), history.at(-1)?.['content']];
  return layers
    .map((layer) => parsedIfJson(layer ?? null))
    .filter(isObject)
    .reduce((all, layer) => ({ ...all, ...layer }), {});
}

export const conditionRouter = definePure({
  type: 'utils/condition_router',
  description:
    'Tests the fields of a JSON payload. Each rule `branch_N` has an output of that name: a conversation, or null.',
  input,
  output: z.looseObject({
    branch_outputs: z.array(z.unknown()).describe('All branches, in order.'),
    fallback_out: z.unknown().describe('The conversation if no rule matched, else `null`.'),
    schema_hint: z.string().describe('Words for a prompt that describe the expected JSON.'),
  }),
  run(given) {
    const source = given.payload_source ?? 'response';
    const raw = given[source] ?? '';
    const payload = source === 'context' ? payloadOfContext(raw) : parsedIfJson(raw);
    if (given.strict_mode && typeof plain(payload) !== 'object') {
      throw new BraidError('INVALID_INPUT', `"${source}" is not a JSON object, and strict_mode is set.`);
    }

    const rules = rulesOf(given);
    const tested = given.mode === 'simple' ? rules.slice(0, 1) : rules;
    const matched = tested.flatMap((rule, index) => (rule && matches(rule, payload) ? index : []));
    const fired = given.match_policy === 'first' ? matched.slice(0, 1) : matched;
    const fallback = fired.length > 0 ? 'none' : given.mode === 'simple' ? undefined : given.fallback_mode;
    if (fallback === 'output0') fired.push(0);

    const carried = toContext(given.context ?? asText(raw));
    const branches = Array.from({ length: Math.max(1, rules.length) }, (_, index) =>
      fired.includes(index) ? carried : null,
    );
    return {
      ...Object.fromEntries(branches.map((branch, index) => [`branch_${index}`, branch])),
      branch_outputs: branches,
      fallback_out: (fallback ?? 'fallback_output') === 'fallback_output' ? carried : null,
      schema_hint: describeRules(rules.filter((rule) => rule !== undefined)),
    };
  },
});
