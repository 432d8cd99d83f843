import { z } from 'zod';
import type { ErrorInfo } from '../values/errors.js';
import type { Json } from '../values/json.js';
import { withPlainMasks } from '../values/masks.js';
import { ABORTED } from '../engine/host.js';
import { defineControl } from '../engine/node.js';
import { awaitAnswer, waitIdOf } from './answer.js';

export const approvalAnswerSchema = z.strictObject({
  approved: z.boolean(),
  reason: z.string().max(10_000).nullish(),
  by: z.string().max(500).nullish().describe('Who answered, as they say themselves.'),
});
export type ApprovalAnswer = z.output<typeof approvalAnswerSchema>;

export function rejectionOf({ by, reason }: ApprovalAnswer): ErrorInfo {
  return {
    code: 'REJECTED',
    message: withPlainMasks(`The approval was rejected${by ? ` by ${by}` : ''}${reason ? `: ${reason}` : '.'}`),
  };
}

export const approver = defineControl({
  type: 'utils/approver',
  description: 'Waits until a person approves. A rejection fails the task.',
  waits: true,
  hasCallback: true,
  input: z.object({
    message: z.string().default('Approve this step?').describe('The question that the person sees.'),
    details: z.unknown().optional().describe('Any value that helps them decide.'),
  }),
  output: z.object({
    approved: z.boolean().describe('Whether the person approved.'),
    outcome: z.enum(['approved', 'rejected', 'timeout', 'cancelled']).describe('How the wait ended.'),
    reason: z.string().nullable().describe('What the person gave as their reason.'),
    by: z.string().nullable().describe('Who answered.'),
    request_id: z.string().describe("The approval's id."),
  }),
  async run({ message, details = null }, context) {
    const answer = (await awaitAnswer(context, { message, details: details as Json })) as ApprovalAnswer | null;
    const { approved = false, reason = null, by = null } = answer ?? {};
    const facts = { approved, reason, by, request_id: waitIdOf(context) };
    if (!answer)
      return {
        ...ABORTED,
        output: { ...facts, outcome: context.stop.reason?.status === 'timeout' ? 'timeout' : 'cancelled' },
      };
    if (approved) return { output: { ...facts, outcome: 'approved' } };
    return { output: { ...facts, outcome: 'rejected' }, error: rejectionOf(answer) };
  },
});
