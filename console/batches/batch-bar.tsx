import type { ReactNode } from 'react';
import type { BatchCounts } from '../../src/engine/run.js';

export function BatchBar({ counts: { total, succeeded, failed, running } }: { counts: BatchCounts }): ReactNode {
  const shares = { good: succeeded, bad: failed, busy: running };
  return (
    <span
      className="bar"
      role="progressbar"
      aria-label="Items done"
      aria-valuemax={total}
      aria-valuenow={succeeded + failed}
    >
      {Object.entries(shares).map(
        ([tone, share]) =>
          share > 0 && <span key={tone} data-tone={tone} style={{ width: `${(100 * share) / total}%` }} />,
      )}
    </span>
  );
}
