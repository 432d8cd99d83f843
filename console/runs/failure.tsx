import type { ReactNode } from 'react';
import type { ErrorInfo } from '../../src/values/errors.js';
import { linkTo } from '../route.js';
import { cut } from '../ui/format.js';

function chainOf(error: ErrorInfo): ErrorInfo[] {
  return [error, ...(error.cause ? chainOf(error.cause) : [])];
}

/** An error, with a link down to the run in which it began. */
export function Failure({ error, runId, lead }: { error?: ErrorInfo | null; runId: string; lead?: string }): ReactNode {
  if (!error) return null;
  const source = chainOf(error).findLast(({ run_id }) => run_id && run_id !== runId);
  return (
    <p className="notice" data-tone="bad">
      {lead} <code>{cut(error.code, 80)}</code> {cut(error.message, 2000)}{' '}
      {source?.run_id && <a href={linkTo(['runs', source.run_id], { task: source.task })}>Open the cause</a>}
    </p>
  );
}
