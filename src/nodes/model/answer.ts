// Whether a reply that calls no tool will do as the task's answer.
import { describeProblem, messageOf, type ErrorInfo } from '../../values/errors.js';
import { parseJson } from '../../values/json-text.js';
import type { Json } from '../../values/json.js';
import { schemaProblems } from '../../definition/schema-check.js';
import { textOf, type Question, type Reply } from './exchange.js';

const FENCE = '```';

/** `fault`: the model may mend it if it is told. `error`: telling it would not help. */
export type Verdict = { object: Json } | { fault: string } | { error: ErrorInfo };

function unfenced(text: string): string {
  const isFenced = text.startsWith(FENCE) && text.endsWith(FENCE);
  return isFenced ? text.slice(FENCE.length, -FENCE.length).replace(/^json/i, '') : text;
}

export function judge(reply: Reply, json: Question['json']): Verdict {
  const text = textOf(reply).trim();
  if (reply.finish === 'content_filter') {
    return { error: { code: 'MODEL_REFUSED', message: `${reply.model} refused to answer${text ? `: ${text}` : '.'}` } };
  }
  if (reply.finish === 'length' && (json || text === '')) {
    const message = `${reply.model} ran out of tokens before it had answered. Raise "max_tokens".`;
    return { error: { code: 'MODEL_TRUNCATED', message } };
  }
  if (!json) return { object: null };

  let object: Json;
  try {
    object = parseJson(unfenced(text));
  } catch (error) {
    return { fault: `The answer is not JSON: ${messageOf(error)}` };
  }
  const problems = json.schema ? schemaProblems(json.schema, object, 'answer') : [];
  if (problems.length === 0) return { object };
  return { fault: `The answer does not match the schema. ${problems.map(describeProblem).join(' ')}` };
}
