import type { ReactNode } from 'react';
import type { z } from 'zod';
import type { BatchCounts } from '../../src/engine/run.js';
import type { itemResultSchema } from '../../src/batches/contract.js';
import { linkTo, useRoute } from '../route.js';
import { excerpt } from '../ui/excerpt.js';
import { count, cut, span } from '../ui/format.js';
import { Paged } from '../ui/paged.js';
import { Empty } from '../ui/states.js';
import { Status } from '../ui/status.js';
import { Table, type Column } from '../ui/table.js';

type Item = z.output<typeof itemResultSchema> & { input: unknown };

function Brief({ value }: { value: unknown }): ReactNode {
  const { text } = excerpt(value, 300);
  return <code title={text}>{text}</code>;
}

const COLUMNS: Column<Item>[] = [
  {
    title: 'Item',
    cell({ index, id, run_id }) {
      const name = id === null ? `#${index}` : cut(String(id), 40);
      return run_id ? <a href={linkTo(['runs', run_id])}>{name}</a> : name;
    },
  },
  { title: 'Status', cell: ({ status }) => <Status is={status} /> },
  { title: 'Input', kind: 'wide', cell: ({ input }) => <Brief value={input} /> },
  {
    title: 'Result',
    kind: 'wide',
    cell: ({ error, response }) =>
      error ? <span className="wraps">{cut(error, 300)}</span> : <Brief value={response} />,
  },
  { title: 'Time', kind: 'end', cell: ({ elapsed_ms }) => span(elapsed_ms) },
];

interface Props {
  taskPath: string[];
  counts: BatchCounts;
  isRunning: boolean;
}

/** The items that have ended. It opens on the failed ones, when there are any. */
export function Items({ taskPath, counts: { failed, succeeded }, isRunning }: Props): ReactNode {
  const { query, change } = useRoute();
  const status = query['items'] ?? (failed > 0 ? 'failed' : 'succeeded');
  return (
    <>
      <div className="tabs" role="group" aria-label="Items">
        {Object.entries({ failed, succeeded }).map(([name, amount]) => (
          <button key={name} aria-pressed={name === status} onClick={() => change({ items: name, offset: 0 })}>
            {name} <span className="muted">{count(amount)}</span>
          </button>
        ))}
      </div>
      <Paged<Item> path={[...taskPath, 'results']} query={{ status }} live={isRunning} pinned={{ items: status }}>
        {(items) => (
          <Table
            columns={COLUMNS}
            rows={items}
            keyOf={({ index }) => index}
            empty={<Empty title={`No item has ${status}${isRunning ? ' yet' : ''}`} />}
          />
        )}
      </Paged>
    </>
  );
}
