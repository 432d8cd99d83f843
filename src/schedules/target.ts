import { identifierOf } from '../catalog/targets.js';
import type { RunPlan } from '../runs/launcher.js';
import { BraidError } from '../values/errors.js';
import { suggest } from '../values/nearest.js';
import { rootOf } from '../definition/pins.js';
import type { Workflow } from '../definition/workflow.js';
import { agentTurnPlan } from '../workspaces/turn.js';
import type { ScheduleContext } from './context.js';
import { inputOf, isAgent, type Target } from './record.js';

/** What an execution starts. */
export function runPlanOf(target: Target): RunPlan {
  return isAgent(target) ? agentTurnPlan(target) : { workflow: target.workflowId, input: inputOf(target) };
}

/** A workflow that does not exist is bad input, because `not_found` is reserved for a schedule's id. */
export async function findWorkflow({ catalog }: ScheduleContext, idOrName: string): Promise<Workflow> {
  try {
    return (await catalog.get(idOrName)).workflow;
  } catch (error) {
    if (!(error instanceof BraidError) || error.kind !== 'not_found') throw error;
    throw new BraidError(error.code, `workflow_id: ${error.message}`);
  }
}

/** Resolves a list's filter. A UUID is not looked up, since schedules may outlive their workflow. */
export async function workflowIdOf(context: ScheduleContext, idOrName: string): Promise<string> {
  const { column, value } = identifierOf(idOrName.trim());
  return column === 'id' ? value : (await findWorkflow(context, idOrName)).id;
}

/** Refuses a target now if it would fail later, when nobody is watching. */
export async function checkTarget({ launcher }: ScheduleContext, target: Target): Promise<void> {
  const { program } = await launcher.plan(runPlanOf(target), '').catch((error: unknown) => {
    if (!(error instanceof BraidError) || error.kind === 'unavailable') throw error;
    const what = error.code === 'INVALID_INPUT' ? 'would refuse this input (params or task_text)' : 'cannot run';
    throw new BraidError(error.code, `The workflow ${what}: ${error.message}`, { problems: error.problems });
  });
  const { name, tasks } = rootOf(program).workflow;
  const ids = tasks.map(({ id }) => id);
  if (isAgent(target) || target.targetTask === undefined || ids.includes(target.targetTask)) return;
  const message = `target_node_id: The workflow "${name}" has no task "${target.targetTask}".${suggest(target.targetTask, ids)}`;
  throw new BraidError('INVALID_INPUT', message);
}
