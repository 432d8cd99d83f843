import type { ReactNode } from 'react';
import type { Approval } from '../../src/waits/shapes.js';
import { linkTo, useRoute } from '../route.js';
import { Heading } from '../ui/heading.js';
import { Paged } from '../ui/paged.js';
import { Empty } from '../ui/states.js';
import { ApprovalCard } from './approval-card.js';

export function ApprovalsPage(): ReactNode {
  const { run_id } = useRoute().query;
  const empty = (
    <div className="card">
      <Empty title="Nothing is waiting for you">
        When a run reaches a <code>utils/approver</code> task, its question appears here.
      </Empty>
    </div>
  );
  return (
    <>
      <Heading title="Approvals" above={run_id && <a href={linkTo(['runs', run_id])}>{run_id}</a>} />
      <Paged<Approval> path={['approvals']} query={{ run_id }}>
        {(items) => (items.length === 0 ? empty : items.map((item) => <ApprovalCard key={item.id} approval={item} />))}
      </Paged>
    </>
  );
}
