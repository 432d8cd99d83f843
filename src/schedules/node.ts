import { asParsed } from '../values/given.js';
import { imported } from '../values/exact.js';
import { BraidError, messageOf } from '../values/errors.js';
import { defineNode, NodeError, type EffectNode } from '../engine/effect.js';
import { outlast } from '../store/outages.js';
import { refusedOutput, scheduleToolInput, scheduleToolOutput, type ScheduleToolOutput } from './contract.js';
import type { Requester } from './service.js';

/** The type of `Schedules.tool`. A node that is used only to check files needs no tool. */
export type ScheduleTool = (input: unknown, requester: Requester) => Promise<ScheduleToolOutput>;

export function scheduleNode(tool?: ScheduleTool): EffectNode {
  return defineNode({
    type: 'tools/schedule',
    description: 'Creates, lists, changes and ends schedules, and reads the results of their executions.',
    input: scheduleToolInput,
    output: scheduleToolOutput,
    formLike: true,
    refusesSecrets: true,
    outputOnRefusal: refusedOutput,
    async run(input, { idempotencyKey, run, log, signal }) {
      if (!tool) throw new BraidError('NO_STORE', 'tools/schedule runs only on a worker that has the store.');
      const requester = { idempotencyKey, runId: run.id, workspace: run.workspace };
      const patience = { log, runId: run.id, isOver: () => signal.aborted };
      const output = await outlast(() => tool(asParsed(input), requester), patience).catch((error: unknown) => {
        const transient = !(error instanceof BraidError) || error.kind === 'unavailable';
        const message = messageOf(error);
        // The store knows the key, so a repeat cannot make the change twice.
        const traits = {
          transient,
          uncertain: !(error instanceof BraidError),
          repeatable: true,
          output: refusedOutput(message),
        };
        throw new NodeError(error instanceof BraidError ? error.code : 'SCHEDULE_ERROR', message, traits);
      });
      if (output.error === null) return imported(output);
      const code = output.status === 'not_found' ? 'SCHEDULE_NOT_FOUND' : 'SCHEDULE_ERROR';
      throw new NodeError(code, output.error, { output: { ...refusedOutput(output.error), status: output.status } });
    },
  });
}
