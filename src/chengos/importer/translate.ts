import type { Report } from '../../definition/check/report.js';
import type { JsonObject } from '../../values/json.js';
import { UUID } from '../../definition/workflow-id.js';
import { readGraph, textAt } from './graph.js';
import { embedded } from './settings.js';
import { taskOf } from './task.js';
import { connect, outputOf, stepsOf, type Step } from './wiring.js';

/** Where ChengOS's client looks for the answer of a workflow that has no output node. */
const ANSWER_PORTS = ['response', 'final_answer', 'text', 'result'];

function firstOf(values: string[], test: string): string {
  return embedded(`[${values.join(', ')}].filter(v, ${test}).first()`);
}

function outputsOf(all: Step[]): JsonObject | undefined {
  const steps = all.filter(({ isTool }) => !isTool).reverse();
  const ofType = (type: string): Step[] => steps.filter((step) => step.type === type);
  const replies = ofType('chat/output');
  const finalFirst = steps.toSorted((a, b) => Number(a.feedsOthers) - Number(b.feedsOthers));
  const answers =
    replies.length > 0
      ? replies.flatMap((step) => outputOf(step, 'reply') ?? [])
      : finalFirst.flatMap((step) => ANSWER_PORTS.flatMap((port) => outputOf(step, port) ?? []));
  if (answers.length === 0) return undefined;
  const contexts = replies.length > 0 ? [...replies, ...ofType('chat/input')] : [];
  return {
    reply: firstOf(answers, "v != null && string(v).trim() != ''"),
    ...(contexts.length > 0 && {
      context: firstOf(
        contexts.map(({ task }) => `tasks.${task}.output.context`),
        'v != null',
      ),
    }),
  };
}

/** The Braid definition that means the same as a ChengOS file. Throws the list of what Braid lacks for it. */
export function translateChengos(file: JsonObject, report: Report): { definition: JsonObject; warnings: string[] } {
  const { nodes, edges } = readGraph(file, report);
  const byId = stepsOf(nodes, report);
  const warnings = edges.flatMap((edge) => {
    const [source, target] = [byId.get(edge.source), byId.get(edge.target)];
    return (source && target && connect(edge, source, target, report)) ?? [];
  });
  const steps = [...byId.values()];
  const tasks = Object.fromEntries(steps.map((step) => [step.task, taskOf(step, report)]));
  report.throwIfAny();

  const name = textAt(file, 'name')
    ?.replace(/\p{Cc}+/gu, ' ')
    .slice(0, 200);
  const id = textAt(file, 'workflowId');
  const description = textAt(file, 'description');
  const outputs = outputsOf(steps);
  const head = { ...(name && { name }), ...(id && UUID.test(id) && { id }), ...(description && { description }) };
  return { definition: { ...head, tasks, ...(outputs && { outputs }) }, warnings };
}
