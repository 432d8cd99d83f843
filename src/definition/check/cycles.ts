import { wavesOf } from '../waves.js';
import type { Task } from '../workflow.js';
import type { Report } from './report.js';

export function checkCycles(tasks: Task[], report: Report): void {
  const stuck = new Map(tasks.map((task) => [task.id, task]));
  for (const id of wavesOf(tasks).flat()) stuck.delete(id);

  // Each stuck task waits for another, so following them must come round.
  const visited = new Set<string>();
  for (const start of stuck.keys()) {
    const trail: string[] = [];
    let id = start;
    while (!visited.has(id)) {
      visited.add(id);
      trail.push(id);
      id = stuck.get(id)?.needs.find((need) => stuck.has(need.task))?.task ?? id;
    }
    if (!trail.includes(id)) continue;
    const cycle = trail.slice(trail.indexOf(id));
    const hint = stuck.get(id)?.repeat ? ' A loop reads its own last turn as `repeat.last`.' : '';
    const message =
      cycle.length === 1
        ? `"${id}" waits for itself.${hint}`
        : `These tasks wait for each other in a cycle: ${[...cycle, id].join(' → ')}.`;
    report.add('CYCLE', ['tasks', id], message);
  }
}
