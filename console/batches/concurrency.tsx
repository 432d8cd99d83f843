import type { ReactNode } from 'react';
import type { BatchState } from '../../src/batches/shapes.js';
import { useAction } from '../api/action.js';
import { useResource } from '../api/resource.js';
import { pathOf } from '../route.js';
import { onSubmit } from '../ui/form.js';
import { ProblemNotice } from '../ui/states.js';
import { announce } from '../ui/toast.js';

export function Concurrency({ taskPath, isRunning }: { taskPath: string[]; isRunning: boolean }): ReactNode {
  const limit = useResource<BatchState>(pathOf([...taskPath, 'batch']), { live: isRunning }).data?.max_concurrency;
  const { send, isBusy, problem } = useAction();
  if (!isRunning || limit === undefined) return limit ?? '–';
  const submit = onSubmit((field) =>
    send<BatchState>({
      path: pathOf(taskPath),
      method: 'PATCH',
      body: () => ({ max_concurrency: Number(field('limit')) }),
      onDone: (batch) => announce(`Concurrency is now ${batch.max_concurrency}`),
    }),
  );
  return (
    <form className="inline" onSubmit={submit}>
      <input key={limit} name="limit" aria-label="Concurrency" type="number" min={1} required defaultValue={limit} />
      <button aria-disabled={isBusy}>Set</button>
      <ProblemNotice problem={problem} />
    </form>
  );
}
