import { useReactFlow } from '@xyflow/react';
import { useEffect, type ReactNode } from 'react';
import { count } from '../ui/format.js';
import type { GraphTask, Selection } from './task-card.js';

/** Lists the tasks by status, and brings the chosen one into view. */
export function TaskFinder({
  tasks,
  selected = '',
  onSelect,
  follows,
}: Selection & { tasks: GraphTask[]; follows: boolean }): ReactNode {
  const { fitView } = useReactFlow();
  // A task that the address or a failure chose may lie far from where a large graph opens, and so not be drawn.
  useEffect(() => {
    if (follows && selected && !document.querySelector('.task[aria-pressed=true]'))
      void fitView({ nodes: [{ id: selected }], maxZoom: 1 });
  }, [follows, selected, fitView]);
  const go = (id: string): void => {
    onSelect(id);
    void fitView({ nodes: [{ id }], maxZoom: 1 });
  };
  return (
    <select aria-label="Go to a task" value={selected} onChange={({ target }) => go(target.value)}>
      <option value="" disabled>
        Go to one of {count(tasks.length)} tasks
      </option>
      {Array.from(
        Map.groupBy(tasks, ({ status }) => status ?? 'tasks'),
        ([status, group]) => (
          <optgroup key={status} label={`${status} (${count(group.length)})`}>
            {group.map(({ id }) => (
              <option key={id}>{id}</option>
            ))}
          </optgroup>
        ),
      )}
    </select>
  );
}
