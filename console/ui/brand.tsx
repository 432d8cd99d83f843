import type { ReactNode } from 'react';

export function Brand(): ReactNode {
  return <span className="brand">Braid</span>;
}
