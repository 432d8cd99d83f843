// Errors that a plain retry would only repeat say which decision mends them.
import type { Task } from '../../definition/workflow.js';
import { joinSentences, rootCause, type ErrorInfo } from '../../values/errors.js';
import type { JsonObject } from '../../values/json.js';
import type { RunState } from '../run-state.js';
import type { TaskState } from '../run.js';
import { credentialsIn } from './credentials.js';
import { OUTCOME_UNKNOWN } from './forgotten-keys.js';

/** A shorter token could be part of another value by chance. */
const SHORTEST_TOKEN = 8;
const LOGIN_ADVICE = /(If it has expired, retry with --rerun )/g;

export function howToDecide(runId: string, taskId: string): string {
  const retry = `braid retry ${runId}`;
  return `Find out whether the effect of "${taskId}" stands. If not, use \`${retry} --rerun ${taskId}\`; if so, \`${retry} --skip ${taskId}\`.`;
}

/** The first task whose output holds a credential of `input`. One with an undo runs again anyway. */
function issuerOf(run: RunState, input: JsonObject): string | undefined {
  // The token is what follows a scheme such as `Bearer`, or a cookie's name.
  const tokens = new Set(credentialsIn(input).map((text) => text.replace(/^\S+ +|^[\w-]+=(?=[^=])/, '')));
  const sought = [...tokens].map((token) => (token.length < SHORTEST_TOKEN ? `"${token}"` : token)).slice(0, 10);
  const startOf = ({ id }: Task): number => run.state(id).startedAt ?? 0;
  const issuer = run.workflow.tasks
    .filter(({ id, uses }) => run.state(id).status === 'success' && run.nodes.get(uses)?.kind !== 'pure')
    .sort((a, b) => startOf(a) - startOf(b))
    .find(({ id }) => sought.some((token) => JSON.stringify(run.state(id).output ?? null).includes(token)));
  return issuer?.undo ? undefined : issuer?.id;
}

export function withAdvice(run: RunState, task: Task, state: TaskState, input: JsonObject): ErrorInfo {
  const error = state.error as ErrorInfo;
  const advised = (...advice: string[]): ErrorInfo => ({ ...error, message: joinSentences(error.message, ...advice) });
  // An undo's id is its task's id and a label.
  const decision = (): string => howToDecide(run.request.id, task.id.split(' ')[0] as string);
  // An undo would make the advice wrong, so a task that has one gets it only if that undo fails.
  if (error.code === OUTCOME_UNKNOWN) return task.undo ? error : advised(decision());
  // A child's advice names its own tasks, which a retry of this run knows by their paths.
  const inner = error.message.replace(LOGIN_ADVICE, `$1${task.id}/`);
  if (inner !== error.message) return { ...error, message: inner };
  const { code, message } = rootCause(error);
  const issuer = code === 'HTTP_STATUS' && / answered 401\b/.test(message) && issuerOf(run, input);
  if (issuer) return advised(`The credential came from "${issuer}". If it has expired, retry with --rerun ${issuer}.`);
  const { uncertain, sentAt = Infinity } = state.trace ?? {};
  if (task.undo || !uncertain || sentAt >= run.record.startedAt) return error;
  return advised("The outcome of the earlier run's call is still unknown.", decision());
}
