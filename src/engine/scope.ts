import type { NodeContract } from '../definition/contract.js';
import { BraidError } from '../values/errors.js';
import type { Scope, TaskView } from '../expressions/render.js';
import { own, type JsonObject } from '../values/json.js';
import type { Workflow } from '../definition/workflow.js';
import { engineHas, firstEngineHas } from './engines.js';
import { callbackToken } from './ids.js';
import { outputOf, type RunRecord, type RunRequest, type TaskState } from './run.js';

export interface ScopeFacts {
  request: RunRequest;
  record: RunRecord;
  inputs: JsonObject;
  /** The tasks that can be answered at a callback URL. */
  callbackTasks(): string[];
}

export function callbackTasksOf(workflow: Workflow, nodes: ReadonlyMap<string, NodeContract>): string[] {
  return workflow.tasks.filter(({ uses }) => nodes.get(uses)?.hasCallback).map(({ id }) => id);
}

/** Makes reading a withheld output fail with the reason. If the output were just missing, it could pass for `null`. */
function guardedOutput(state: TaskState): JsonObject | null {
  const [output, withheld] = [outputOf(state), state.withheld];
  if (!output || !withheld) return output;
  const guarded = { ...output };
  for (const [name, reason] of Object.entries(withheld)) {
    Object.defineProperty(guarded, name, {
      get() {
        throw new BraidError('LIMIT_EXCEEDED', reason);
      },
    });
  }
  return guarded;
}

function taskView(state: TaskState = { status: 'pending', attempts: 0 }): TaskView {
  return {
    status: state.status,
    output: guardedOutput(state),
    error: state.lateStatus ? null : (state.error ?? null),
    duration_ms: state.durationMs ?? null,
    attempts: state.attempts,
    collected: state.collected ?? null,
  };
}

function runView(facts: ScopeFacts): JsonObject {
  const { request, record } = facts;
  const { baseUrl, secret } = request.callbacks;
  const callbackUrl = (task: string): string =>
    `${baseUrl}/callbacks/${request.origin}/${encodeURIComponent(task)}/${callbackToken(secret, request.origin, task)}`;
  return {
    // A retry sees the first run's id and time. Otherwise an input that holds them would change, and be sent again.
    id: record.first.id,
    started_at: new Date(record.first.startedAt).toISOString(),
    current_id: request.id,
    status: record.status,
    conversation_id: request.conversationId ?? null,
    schedule_id: request.scheduleId ?? null,
    scheduled_at: request.scheduledAt ?? null,
    callback_urls: Object.fromEntries(facts.callbackTasks().map((task) => [task, callbackUrl(task)])),
  };
}

/** What expressions see: a projection of the run record. */
export function scopeOf(facts: ScopeFacts, repeat?: JsonObject): Scope {
  let run: JsonObject | undefined;
  return {
    inputs: facts.inputs,
    run: () => (run ??= runView(facts)),
    task: (id) => taskView(own(facts.record.tasks, id)),
    rules: {
      isLegacy: !firstEngineHas(facts.request, 'exactValues'),
      hasNamedZones: engineHas(facts.request, 'namedZones'),
    },
    ...(repeat && { repeat }),
  };
}
