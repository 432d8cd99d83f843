import type { ReactNode } from 'react';
import type { Run } from '../../src/runs/shapes.js';
import type { BatchCounts } from '../../src/engine/run.js';
import type { TaskRecord } from '../../src/engine/views.js';
import { Facts } from '../ui/facts.js';
import { count, span } from '../ui/format.js';
import { BatchBar } from './batch-bar.js';
import { Concurrency } from './concurrency.js';
import { Items } from './items.js';
import { useRate } from './rate.js';

function pace(perSecond: number): string {
  const [amount, unit] = perSecond < 1 ? [perSecond * 60, 'minute'] : [perSecond, 'second'];
  return `${count(Number(amount.toPrecision(2)))} a ${unit}`;
}

export function Batch({ run, task, counts }: { run: Run; task: TaskRecord; counts: BatchCounts }): ReactNode {
  const taskPath = ['runs', run.id, 'tasks', task.id];
  const isRunning = task.status === 'running';
  const done = counts.succeeded + counts.failed;
  const recent = useRate(done, isRunning);
  // A retry counts the items that it took over, and a batch that was cut short those that it never started.
  const isWhole = run.retry_of === null && task.status !== 'cancelled';
  const average = isWhole && task.duration_ms ? (1000 * done) / task.duration_ms : undefined;
  const rate = isRunning ? recent : average;
  return (
    <section aria-label="Batch">
      <div className="padded stack">
        <Facts
          of={{
            Done: `${count(done)} of ${count(counts.total)}`,
            'In flight': isRunning && count(counts.running),
            Rate: rate ? pace(rate) : '–',
            'Time left': isRunning && (rate ? `about ${span((1000 * (counts.total - done)) / rate)}` : '–'),
            Concurrency: <Concurrency taskPath={taskPath} isRunning={isRunning} />,
          }}
        />
        <BatchBar counts={counts} />
      </div>
      <Items taskPath={taskPath} counts={counts} isRunning={isRunning} />
    </section>
  );
}
