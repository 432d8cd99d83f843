import { Graph, layout } from '@dagrejs/dagre';
import type { XYPosition } from '@xyflow/react';

export const CARD = { width: 208, height: 64 };
const GAP = { x: 56, y: 20 };

/** Dagre's time grows with the columns that edges cross. Past this many it would freeze the page. */
const MOST_CROSSINGS = 300;
const MOST_TASKS = 120;

export interface Shape {
  edges: { from: string; to: string }[];
  waves: string[][];
}

interface Layout {
  /** Each card's top left corner. */
  places: Map<string, XYPosition>;
  /** For an edge that skips columns: the middle of the gap that it takes in each. */
  detourOf: (edge: Shape['edges'][number]) => XYPosition[];
}

function inColumns(waves: string[][]): Layout {
  const places = waves.flatMap((wave, column) =>
    wave.map((id, row) => [id, { x: column * (CARD.width + GAP.x), y: row * (CARD.height + GAP.y) }] as const),
  );
  return { places: new Map(places), detourOf: () => [] };
}

function untangled({ edges, waves }: Shape): Layout {
  const ids = waves.flat();
  // Dagre keeps nodes in plain objects, where a task named `constructor` would not be safe.
  const nameOf = (id: string): string => `task ${id}`;
  const graph = new Graph().setGraph({ rankdir: 'LR', ranksep: GAP.x, nodesep: GAP.y, edgesep: GAP.y });
  for (const id of ids) graph.setNode(nameOf(id), { ...CARD });
  for (const { from, to } of edges) graph.setEdge(nameOf(from), nameOf(to), {});
  layout(graph);
  const cornerOf = ({ x, y }: XYPosition): XYPosition => ({ x: x - CARD.width / 2, y: y - CARD.height / 2 });
  return {
    places: new Map(ids.map((id) => [id, cornerOf(graph.node(nameOf(id)) as XYPosition)])),
    detourOf({ from, to }) {
      const { points } = graph.edge(nameOf(from), nameOf(to)) as { points: XYPosition[] };
      // Between its ends, the points lie by turns between two columns and in one.
      return points.slice(1, -1).filter((_point, index) => index % 2 === 1);
    },
  };
}

/** Left to right. A small graph is untangled; a large one has a column for each wave. */
export function layOut(shape: Shape): Layout {
  const columns = new Map(shape.waves.flatMap((wave, column) => wave.map((id) => [id, column])));
  const columnOf = (id: string): number => columns.get(id) ?? 0;
  const crossings = shape.edges.reduce((sum, { from, to }) => sum + Math.abs(columnOf(to) - columnOf(from)), 0);
  return columns.size > MOST_TASKS || crossings > MOST_CROSSINGS ? inColumns(shape.waves) : untangled(shape);
}
