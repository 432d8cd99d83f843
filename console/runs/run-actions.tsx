import type { ReactNode } from 'react';
import type { Run } from '../../src/runs/shapes.js';
import type { TaskRecord } from '../../src/engine/views.js';
import { linkTo, pathOf } from '../route.js';
import { Confirm } from '../ui/confirm.js';
import { announce } from '../ui/toast.js';

export function RunActions({ run, tasks }: { run: Run; tasks: TaskRecord[] }): ReactNode {
  const isRunning = run.status === 'running';
  const hasWorkLeft = run.status !== 'completed' || tasks.some((task) => task.status === 'failure' || task.incomplete);
  return (
    <>
      {run.temporal_url && /^https?:\/\//i.test(run.temporal_url) && (
        <a className="button" href={run.temporal_url} target="_blank" rel="noreferrer">
          Temporal UI <span aria-hidden>↗</span>
        </a>
      )}
      {isRunning && (
        <Confirm
          label="Cancel run"
          question="Cancel this run?"
          look="danger"
          path={pathOf(['runs', run.id, 'cancel'])}
          onDone={() => announce('The run was asked to stop')}
        >
          <p>
            Its calls in flight and the child runs that it waits for are stopped. Then its undo and cleanup tasks run.
          </p>
        </Confirm>
      )}
      {run.retried_by && (
        <a className="button primary" href={linkTo(['runs', run.retried_by])}>
          Open the retry
        </a>
      )}
      {!isRunning && hasWorkLeft && !run.retried_by && (
        <Confirm<Run>
          label="Retry"
          question="Retry this run?"
          look="primary"
          path={pathOf(['runs', run.id, 'retry'])}
          body={(field) => ({ latest: field('latest') !== '' })}
          onDone={({ id }) => location.assign(linkTo(['runs', id]))}
        >
          <p>A new run repeats what did not succeed or was undone. The other tasks and items keep their results.</p>
          <label className="tick">
            <input type="checkbox" name="latest" />
            Use the newest version of the workflow
          </label>
        </Confirm>
      )}
    </>
  );
}
