import type { ReactNode } from 'react';
import type { Approval } from '../../src/waits/shapes.js';
import { linkTo, pathOf } from '../route.js';
import { Confirm } from '../ui/confirm.js';
import { cut } from '../ui/format.js';
import { Time } from '../ui/time.js';
import { announce } from '../ui/toast.js';
import { Value } from '../ui/value.js';

const MESSAGE_CHARACTERS = 1000;

// Both answers ask first: the next approval moves up under the pointer, where a double click would answer it too.
function Answer({ approval, approved }: { approval: Approval; approved: boolean }): ReactNode {
  const label = approved ? 'Approve' : 'Reject';
  return (
    <Confirm
      label={label}
      question={`${label} this?`}
      look={approved ? 'primary' : 'danger'}
      path={pathOf(['approvals', approval.id])}
      body={(field) => ({ approved, by: field('by').trim() || null, reason: field('reason').trim() || null })}
      onDone={() => announce(approved ? 'Approved' : 'Rejected')}
    >
      <p className="message">{cut(approval.message, MESSAGE_CHARACTERS)}</p>
      <label>
        Your name (optional)
        <input name="by" autoComplete="name" />
      </label>
      <label>
        Reason (optional)
        <textarea name="reason" />
      </label>
    </Confirm>
  );
}

export function ApprovalCard({ approval }: { approval: Approval }): ReactNode {
  const { message, details, workflow, run_id, task, requested_at } = approval;
  return (
    <article className="card padded stack approval">
      <header>
        <div>
          <h2 className="message">{cut(message, MESSAGE_CHARACTERS)}</h2>
          <p className="muted">
            <a href={linkTo(['runs', run_id], { task })}>{workflow}</a> · {task} · asked <Time at={requested_at} />
          </p>
        </div>
        <div className="actions">
          <Answer approval={approval} approved={false} />
          <Answer approval={approval} approved />
        </div>
      </header>
      {message.length > MESSAGE_CHARACTERS && <Value title="Message" value={message} />}
      {details !== null && <Value title="Details" value={details} />}
    </article>
  );
}
