import { BaseEdge, type Edge, type EdgeProps, type XYPosition } from '@xyflow/react';
import type { ReactNode } from 'react';
import { CARD } from './layout.js';

export type DependencyEdge = Edge<{ detour: XYPosition[] }>;

function curve(from: XYPosition, to: XYPosition): string {
  const middle = (from.x + to.x) / 2;
  return `C${middle},${from.y} ${middle},${to.y} ${to.x},${to.y}`;
}

/** An arrow that goes around the cards in its way. */
export function Dependency({
  sourceX,
  sourceY,
  targetX,
  targetY,
  data,
  markerEnd,
}: EdgeProps<DependencyEdge>): ReactNode {
  let at = { x: sourceX, y: sourceY };
  let path = `M${at.x},${at.y}`;
  for (const { x, y } of data?.detour ?? []) {
    path += `${curve(at, { x: x - CARD.width / 2, y })}h${CARD.width}`;
    at = { x: x + CARD.width / 2, y };
  }
  return (
    <BaseEdge
      path={`${path}${curve(at, { x: targetX - 8, y: targetY })}h8`}
      markerEnd={markerEnd}
      interactionWidth={0}
    />
  );
}
