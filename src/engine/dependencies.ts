import type { Need, Task } from '../definition/workflow.js';
import type { TaskStatus } from './run.js';

export type Verdict = 'runs' | 'skipped' | 'cancelled';

export interface Settled {
  need: Need;
  status: TaskStatus;
  onError: Task['onError'];
  /** A person skipped the task so that the run can go on without it. */
  isPassedOver?: boolean;
}

function verdictOfOne({ need, status, onError, isPassedOver }: Settled): Verdict {
  if (need === 'terminal' || need === status) return 'runs';
  if (need === 'output' && isPassedOver) return 'runs';
  if (need === 'output' && (status === 'success' || (status === 'failure' && onError === 'continue'))) return 'runs';
  return status === 'cancelled' || (status === 'failure' && onError === 'fail') ? 'cancelled' : 'skipped';
}

/** What becomes of a task once all its dependencies have settled. */
export function verdictOf(dependencies: Settled[], join: Task['join']): Verdict {
  const verdicts = dependencies.map(verdictOfOne);
  if (verdicts.includes('cancelled')) return 'cancelled';
  if (join === 'any' && verdicts.includes('runs')) return 'runs';
  return verdicts.includes('skipped') ? 'skipped' : 'runs';
}
