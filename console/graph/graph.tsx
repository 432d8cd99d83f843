import { Background, Controls, MarkerType, Panel, ReactFlow, type Node } from '@xyflow/react';
import { useMemo, useState, type ReactNode } from 'react';
import { Dependency, type DependencyEdge } from './dependency.js';
import { CARD, layOut, type Shape } from './layout.js';
import { TaskCard, Tasks, type GraphTask, type Selection } from './task-card.js';
import { TaskFinder } from './task-finder.js';

const NODE_TYPES = { task: TaskCard };
const EDGE_TYPES = { dependency: Dependency };
const ARROW = { type: MarkerType.ArrowClosed, width: 14, height: 14 };
const MARGIN = 32;
/** A graph that is larger than this opens at its start, since the whole of it would be too small to read. */
const FITS = { width: 2000, height: 640 };
const MOST_EDGES = 2000;
const FEW_TASKS = 8;

interface Drawing {
  nodes: Node[];
  edges: DependencyEdge[];
  width: number;
  height: number;
}

function draw(shape: Shape): Drawing {
  const { places, detourOf } = layOut(shape);
  const nodes = Array.from(places, ([id, position]) => ({ id, type: 'task', position, data: {}, ...CARD }));
  const edges = shape.edges.map((edge, index) => ({
    id: String(index),
    type: 'dependency',
    source: edge.from,
    target: edge.to,
    markerEnd: ARROW,
    data: { detour: detourOf(edge) },
  }));
  const reach = (axis: 'x' | 'y'): number => Math.max(0, ...nodes.map(({ position }) => position[axis]));
  return { nodes, edges, width: reach('x') + CARD.width, height: reach('y') + CARD.height };
}

/** The shape is drawn once; give another graph another `key`. */
export function Graph({
  shape,
  tasks,
  selected,
  onSelect,
}: Selection & { shape: Shape; tasks: GraphTask[] }): ReactNode {
  const [{ nodes, edges, width, height }] = useState(() => draw(shape));
  const byId = useMemo(() => new Map(tasks.map((task) => [task.id, task])), [tasks]);
  const isDense = edges.length > MOST_EDGES;
  const drawn = useMemo(
    () => (isDense ? edges.filter(({ source, target }) => source === selected || target === selected) : edges),
    [edges, isDense, selected],
  );
  const fits = width <= FITS.width && height <= FITS.height;
  const start = nodes[0]?.position ?? { x: 0, y: 0 };
  return (
    <div className="graph" style={{ height: Math.min(420, Math.max(170, height + 2 * MARGIN)) }}>
      <Tasks value={{ byId, selected, onSelect }}>
        <ReactFlow
          aria-label="Graph of tasks"
          defaultNodes={nodes}
          edges={drawn}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          fitView={fits}
          fitViewOptions={{ minZoom: 0.6, maxZoom: 1, padding: { x: '56px', y: `${MARGIN}px` } }}
          defaultViewport={{ x: 2 * MARGIN, y: 2 * MARGIN - start.y * 0.8, zoom: 0.8 }}
          minZoom={0.1}
          maxZoom={1.5}
          onlyRenderVisibleElements={!fits}
          defaultMarkerColor={null}
          nodesDraggable={false}
          nodesConnectable={false}
          nodesFocusable={false}
          edgesFocusable={false}
          elementsSelectable={false}
          deleteKeyCode={null}
          panActivationKeyCode={null}
          zoomOnScroll={false}
          preventScrolling={false}
        >
          <Background gap={20} />
          <Controls showInteractive={false} fitViewOptions={{ maxZoom: 1 }} />
          {tasks.length > FEW_TASKS && (
            <Panel position="top-right">
              <TaskFinder tasks={tasks} selected={selected} onSelect={onSelect} follows={!fits} />
            </Panel>
          )}
          {isDense && <Panel position="bottom-center">Only the chosen task's arrows are drawn.</Panel>}
        </ReactFlow>
      </Tasks>
    </div>
  );
}
