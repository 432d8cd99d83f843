// The loop behind both model nodes: ask, run the tools that the reply calls, and ask again until there is an answer.
import type { ErrorInfo } from '../../values/errors.js';
import type { Outcome } from '../../engine/host.js';
import type { NodeContext } from '../../engine/node.js';
import { judge } from './answer.js';
import type { ModelInput } from './contract.js';
import { callsOf, MODEL_CALL, type Question, type Reply } from './exchange.js';
import { conversationOf, openingOf } from './opening.js';
import { answerOf, runToolCall } from './tool-call.js';
import { offerOf } from './tool-ports.js';
import { addReply, openTranscript, outputsOf, messagesOf, type Round } from './transcript.js';

const MOST_CORRECTIONS = 2;
const CALLS_PER_REPLY = 50;

function refusalOf({ finish }: Reply, index: number): ErrorInfo | undefined {
  // Arguments that were cut short can still be valid, and mean something else.
  if (finish === 'length') return { code: 'MODEL_TRUNCATED', message: 'Not run: your reply was cut short. Say less.' };
  if (index < CALLS_PER_REPLY) return undefined;
  return { code: 'LIMIT_EXCEEDED', message: `Not run: one reply can make at most ${CALLS_PER_REPLY} calls.` };
}

/** One call at a time, since a later one may count on an earlier one. Resolves to the outcome that halted them. */
async function answerCalls(context: NodeContext, round: Round): Promise<Outcome | undefined> {
  for (const [index, call] of callsOf(round.reply).entries()) {
    if (index < round.answers.length) continue;
    const error = refusalOf(round.reply, index);
    const step = `${round.number}.${index + 1}`;
    const end = error ? { answered: answerOf({ error }) } : await runToolCall(context, call, step, round.memory);
    if ('halted' in end) return end.halted;
    round.answers.push(end.answered);
    round.memory = {};
  }
  return undefined;
}

export async function converse(input: ModelInput, context: NodeContext, defaultInstruction = ''): Promise<Outcome> {
  const opening = openingOf(input, defaultInstruction);
  const tools = context.tools.map(offerOf);
  const budgeted = Boolean(context.run.budgets?.length);
  const transcript = openTranscript(context);
  const { rounds, run } = transcript;
  const failed = (outcome: Outcome): Outcome => ({ ...outcome, output: outputsOf(transcript, conversationOf(input)) });

  for (;;) {
    const round = rounds.at(-1);
    const isLast = run.replies >= input.max_iterations;
    if (round && callsOf(round.reply).length > 0 && round.reply.finish !== 'content_filter') {
      const message = `The model was still calling tools after ${run.replies} replies, which is "max_iterations".`;
      const halted = isLast ? { error: { code: 'MAX_ITERATIONS', message } } : await answerCalls(context, round);
      if (halted) return failed(halted);
    } else if (round && round.correction === undefined) {
      const verdict = judge(round.reply, opening.json);
      if ('object' in verdict) {
        context.remember(null);
        return { output: outputsOf(transcript, conversationOf(input), verdict) };
      }
      if ('error' in verdict) {
        const outcome = failed(verdict);
        // A retry asks the same question again.
        rounds.pop();
        return outcome;
      }
      round.correction = `${verdict.fault} Answer again, with the JSON alone.`;
      if (isLast || ++run.corrections > MOST_CORRECTIONS) {
        return failed({ error: { code: 'INVALID_MODEL_OUTPUT', message: verdict.fault } });
      }
    }

    const question: Question = {
      ...opening,
      turns: [...opening.turns, ...rounds.flatMap(messagesOf)],
      tools,
      budgeted,
    };
    const outcome = await context.callEffect(MODEL_CALL, question, `${transcript.replies + 1} model`);
    if (outcome.error) return failed(outcome);
    addReply(transcript, outcome.output as Reply);
  }
}
