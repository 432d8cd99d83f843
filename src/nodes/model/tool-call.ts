import { BraidError, toErrorInfo } from '../../values/errors.js';
import { plainJson } from '../../values/exact.js';
import type { Json } from '../../values/json.js';
import { suggest } from '../../values/nearest.js';
import type { Tool } from '../../definition/workflow.js';
import type { Outcome } from '../../engine/host.js';
import type { NodeContext, StepMemory } from '../../engine/node.js';
import type { ToolCall, ToolResult } from './exchange.js';
import { bindTool, parseArguments } from './tool-ports.js';

/** About 25,000 tokens. A longer result would crowd the rest out of the model's window, and be paid for in every call. */
const LONGEST_RESULT = 100_000;

/** Their outputs say how they ended. */
const CORE_NODES = new Set(['tools/subflow', 'tools/batch_subflow', 'tools/schedule', 'nika:inspect']);

/** Failures that end the model's task: it must not look for a way round a person who is not there. */
const FINAL_CODES = new Set(['APPROVAL_NEEDED', 'APPROVAL_TIMEOUT']);

/** A call that has been answered, and why it failed if it did. */
export type Answered = ToolResult & { error: string | null };

function clipped(value: Json): string {
  const text = plainJson(value);
  if (text.length <= LONGEST_RESULT) return text;
  const start = text.slice(0, LONGEST_RESULT).replace(/[\ud800-\udbff]$/, '');
  return `${start}\n[The result is cut here. It has ${text.length} characters.]`;
}

export function answerOf({ output, error, uncertain }: Outcome, tool?: Tool): Answered {
  if (!error) return { text: clipped(output ?? {}), isError: false, error: null };
  const { code, message } = error;
  const warning = uncertain ? { warning: 'The call may have taken effect all the same.' } : undefined;
  const isOwnReport = output && tool && CORE_NODES.has(tool.uses);
  const told = isOwnReport
    ? { ...warning, ...output }
    : { error: { code, message }, ...warning, ...(output && { output }) };
  return { text: clipped(told), isError: !isOwnReport, error: message };
}

function toolNamed({ tools }: NodeContext, name: string): Tool {
  const tool = tools.find((offered) => offered.name === name);
  if (tool) return tool;
  const names = tools.map((offered) => offered.name);
  throw new BraidError('UNKNOWN_TOOL', `There is no tool "${name}".${suggest(name, names)}`);
}

/** `halted`: the call has no answer for the model, and is made again if the task goes on later. */
export async function runToolCall(
  context: NodeContext,
  call: ToolCall,
  step: string,
  memory: StepMemory,
): Promise<{ answered: Answered } | { halted: Outcome }> {
  const { run, stop } = context;
  let bound: ReturnType<typeof bindTool>;
  try {
    bound = bindTool(toolNamed(context, call.name), parseArguments(call.arguments), run.workflow.id);
  } catch (error) {
    return { answered: answerOf({ error: toErrorInfo(error) }) };
  }

  const { tool, args } = bound;
  context.note({ partial: true });
  const unfollow = run.nodes.get(tool.uses)?.waits ? stop.follow(run.failing) : undefined;
  const outcome = await context.callTool(tool, args, `${step} ${tool.name}`, memory);
  unfollow?.();
  const { error, needsRoom } = outcome;
  const isHalted = error && (needsRoom || stop.reason || FINAL_CODES.has(error.code));
  return isHalted ? { halted: outcome } : { answered: answerOf(outcome, tool) };
}
