import { useState, type ReactNode } from 'react';
import type { WorkflowSummary } from '../../src/catalog/catalog.js';
import type { Workflow } from '../../src/definition/workflow.js';
import { useResource } from '../api/resource.js';
import { Graph } from '../graph/graph.js';
import type { Shape } from '../graph/layout.js';
import type { GraphTask } from '../graph/task-card.js';
import { linkTo, pathOf, useRoute } from '../route.js';
import { cut } from '../ui/format.js';
import { Heading } from '../ui/heading.js';
import { Loaded } from '../ui/states.js';
import { Value } from '../ui/value.js';
import { StartForm } from './start-form.js';

interface Detail extends WorkflowSummary, Pick<Workflow, 'inputs'> {
  source: string;
  graph: Shape & { tasks: GraphTask[] };
}

function Outline({ graph }: Pick<Detail, 'graph'>): ReactNode {
  const [selected, setSelected] = useState<string>();
  const task = graph.tasks.find(({ id }) => id === selected);
  return (
    <div className="card">
      <Graph shape={graph} tasks={graph.tasks} selected={selected} onSelect={setSelected} />
      {task && (
        <p className="card-foot">
          <strong>{task.id}</strong> <code>{task.uses}</code> {cut(task.description ?? '', 1000)}
        </p>
      )}
    </div>
  );
}

export function WorkflowPage({ id }: { id: string }): ReactNode {
  const target = useRoute().query['path'] ?? id;
  const resource = useResource<Detail>(pathOf(['workflows', target]));
  const { data } = resource;
  return (
    <>
      <Heading title={data?.name ?? 'Workflow'} above={<a href={linkTo(['workflows'])}>Workflows</a>}>
        {data && (
          <a className="button" href={linkTo(['runs'], { workflow: data.name, include_children: 'true' })}>
            See its runs
          </a>
        )}
      </Heading>
      <Loaded from={resource}>
        {({ description, version, graph, inputs, source }) => (
          <>
            {description && <p className="muted">{cut(description, 2000)}</p>}
            <Outline key={version} graph={graph} />
            <div className="columns">
              <StartForm workflow={target} inputs={inputs} />
              <div className="card padded source">
                <Value title="Source" value={source} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
