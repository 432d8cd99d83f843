import { useEffect, useState, type ReactNode } from 'react';
import type { WorkflowSummary } from '../../src/catalog/catalog.js';
import type { RunStatus } from '../../src/engine/run.js';
import type { Page } from '../api/request.js';
import { useResource } from '../api/resource.js';
import { pathOf, useRoute } from '../route.js';

const STATUSES: RunStatus[] = ['running', 'completed', 'failed', 'timeout', 'cancelled'];

/** Applies what was typed on Enter, or when the field is left. */
function TextFilter({ name, label, list }: { name: string; label: string; list?: string }): ReactNode {
  const { query, change } = useRoute();
  const applied = query[name] ?? '';
  const [text, setText] = useState(applied);
  useEffect(() => setText(applied), [applied]);
  const apply = (value: string): void => {
    if (value.trim() !== applied) change({ [name]: value.trim(), cursor: null });
  };
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      list={list}
      value={text}
      onChange={({ target, nativeEvent }) => {
        setText(target.value);
        // A pick from the list, or the field's own clear button, is not typing.
        const { inputType = 'insertReplacementText' } = nativeEvent as Partial<InputEvent>;
        if (inputType === 'insertReplacementText' || target.value === '') apply(target.value);
      }}
      onBlur={() => apply(text)}
      onKeyDown={({ key }) => key === 'Enter' && apply(text)}
    />
  );
}

export function RunFilters(): ReactNode {
  const { query, change } = useRoute();
  const workflows = useResource<Page<WorkflowSummary>>(pathOf(['workflows'], { limit: 500 })).data?.items ?? [];
  return (
    <search className="filters">
      <select
        aria-label="Status"
        value={query['status'] ?? ''}
        onChange={({ target }) => change({ status: target.value, cursor: null })}
      >
        <option value="">Any status</option>
        {STATUSES.map((status) => (
          <option key={status}>{status}</option>
        ))}
      </select>
      <TextFilter name="workflow" label="Workflow" list="workflow-names" />
      <datalist id="workflow-names">
        {Array.from(new Set(workflows.map(({ name }) => name)), (name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <TextFilter name="conversation_id" label="Conversation" />
      {!query['parent_id'] && !query['conversation_id'] && (
        <label className="tick">
          <input
            type="checkbox"
            checked={query['include_children'] === 'true'}
            onChange={({ target }) => change({ include_children: target.checked ? 'true' : null, cursor: null })}
          />
          Include child runs
        </label>
      )}
    </search>
  );
}
