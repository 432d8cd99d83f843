import type { RunRecord, TaskState } from '../../engine/run.js';
import { plainSummary } from '../../temporal/protocol.js';

const RUNNING_SHOWN = 10;

function describe([id, { batch, waiting }]: [string, TaskState]): string {
  if (waiting) return `- ${plainSummary(id)}: ${plainSummary(waiting)}`;
  if (!batch) return `- ${plainSummary(id)}`;
  const { total, succeeded, failed, running } = batch;
  return `- ${plainSummary(id)}: ${succeeded + failed} of ${total} items done, ${failed} failed, ${running} in flight`;
}

/** How far a run has got, as Markdown for Temporal UI. */
export function progressOf(record: RunRecord): string {
  const tasks = Object.entries(record.tasks);
  const running = tasks.filter(([, { status }]) => status === 'running');
  const settled = tasks.filter(([, { status }]) => status !== 'running' && status !== 'pending').length;
  const headline = `**${settled} of ${tasks.length} tasks settled.**`;
  return running.length === 0
    ? headline
    : [`${headline} Running:`, '', ...running.slice(0, RUNNING_SHOWN).map(describe)].join('\n');
}
