// The `workspace/…` nodes. They run in the interpreter, and have the workspace's worker do the work.
import type { z } from 'zod';
import { BraidError } from '../values/errors.js';
import type { JsonObject } from '../values/json.js';
import { ABORTED, type Outcome } from '../engine/host.js';
import { defineControl, type ControlNode, type InlineNode, type NodeContext } from '../engine/node.js';
import { CANCELLED, Stop } from '../engine/stop.js';
import { withTimeout } from '../engine/timeout.js';
import { awaitAnswer, waitIdOf } from '../waits/answer.js';
import { rejectionOf, type ApprovalAnswer } from '../waits/approver.js';
import {
  approvalPorts,
  describe,
  effectTypeOf,
  listFiles,
  planTypeOf,
  readFile,
  runCommand,
  workspaceQueue,
  writeFile,
} from './contract.js';
import type { Action, Request } from './contract.js';

/** A workspace that is up answers well within this. */
const OFFLINE_AFTER_MS = 3000;
/** Three timers and an approval. The calls to the workspace find room of their own. */
const HISTORY_EVENTS = 24;

type ApprovalRules = z.output<z.ZodObject<typeof approvalPorts>>;

function callWorkspace(context: NodeContext, type: string, input: JsonObject, step: string): Promise<Outcome> {
  return context.callEffect(type, input, step, workspaceQueue(context.run.request.workspace as string));
}

/** For a call that takes no time, so that a wait for it can only mean that nobody serves the workspace. */
async function reach(context: NodeContext, type: string, args: JsonObject, step: string): Promise<Outcome> {
  const { host, request } = context.run;
  if (request.workspace === undefined) {
    throw new BraidError('NOT_CLIENT_LOCAL', 'The workspace nodes need a run that was started with --workspace.');
  }
  const answered = new Stop();
  void host.sleep(OFFLINE_AFTER_MS, answered, 'is the workspace online?').then((elapsed) => {
    if (elapsed && !answered.reason) context.showWaiting(`The workspace ${request.workspace} is offline.`);
  });
  const outcome = await callWorkspace(context, type, { args }, step);
  answered.trigger(CANCELLED);
  context.showWaiting();
  return outcome;
}

/** Resolves to the failure, or to nothing once a person has approved. */
async function askPerson(context: NodeContext, request: Request, rules: ApprovalRules): Promise<Outcome | undefined> {
  if (rules.unattended === 'fail_fast') {
    const message = `Nobody is there to approve this, and the run is set to fail_fast: ${request.message}`;
    return { error: { code: 'APPROVAL_NEEDED', message } };
  }
  const limit = {
    ms: rules.approval_timeout_seconds * 1000,
    subject: 'The approval',
    source: 'approval_timeout_seconds',
  };
  context.showWaiting('A person has been asked for approval.');
  const [answer, { reason }] = await withTimeout(context.run.host, limit, context.stop, (stop) =>
    awaitAnswer({ ...context, stop }, request),
  );
  context.showWaiting();
  if (answer) return answer['approved'] ? undefined : { error: rejectionOf(answer as ApprovalAnswer) };
  if (context.stop.reason) return ABORTED;
  return { error: { code: 'APPROVAL_TIMEOUT', message: `${reason?.error.message} It asked: ${request.message}` } };
}

/** An offline workspace is waited for, which an express run cannot do. */
function traitsOf({ name, description, output }: Action): Omit<ControlNode, 'kind' | 'input' | 'run'> {
  return { type: `workspace/${name}`, description, output, waits: true, historyEvents: () => HISTORY_EVENTS };
}

function readingNode(action: Action): InlineNode {
  return defineControl({
    ...traitsOf(action),
    input: action.input,
    run: (args, context) => reach(context, effectTypeOf(action), args as JsonObject, action.name),
  });
}

function actingNode(action: Action): InlineNode {
  return defineControl({
    ...traitsOf(action),
    input: action.input.extend(approvalPorts),
    async run(input, context) {
      const { unattended, approval_timeout_seconds, ...args } = input as JsonObject & ApprovalRules;
      const planned = await reach(context, planTypeOf(action), args, 'plan');
      if (planned.error) return planned;
      const request = planned.output?.['request'] as Request | null;
      if (request) {
        const refusal = await askPerson(context, request, { unattended, approval_timeout_seconds });
        // The workspace may have gone while the person decided.
        const back = refusal ?? (await reach(context, effectTypeOf(describe), {}, 'reach'));
        if (back.error) return back;
      }
      return callWorkspace(
        context,
        effectTypeOf(action),
        { args, approval: request && waitIdOf(context) },
        action.name,
      );
    },
  });
}

export const workspaceNodes = [
  ...[describe, listFiles, readFile].map(readingNode),
  ...[writeFile, runCommand].map(actingNode),
];
