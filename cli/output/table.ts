import { oneLine, styled, textOf, type Line, type Part } from './terminal.js';

function flat(cell: Part): Part {
  return typeof cell === 'string' ? oneLine(cell) : { ...cell, text: oneLine(cell.text) };
}

/** Aligns cells in columns. A row is always one line, so no value can pass for another row. */
export function columns(rows: Part[][]): Part[][] {
  const cells = rows.map((row) => row.slice(0, row.findLastIndex((cell) => textOf(cell) !== '') + 1).map(flat));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [index, cell] of row.slice(0, -1).entries()) {
      widths[index] = Math.max(widths[index] ?? 0, textOf(cell).length);
    }
  }
  const gap = (cell: Part, index: number): string => ' '.repeat((widths[index] ?? 0) - textOf(cell).length + 2);
  return cells.map((row) => row.flatMap((cell, index) => (index < row.length - 1 ? [cell, gap(cell, index)] : [cell])));
}

export function table(headings: string[], rows: Part[][]): Line[] {
  return columns([headings.map((heading) => styled('dim', heading)), ...rows]);
}

/** Labels and their values, without the ones that have none. */
export function fields(values: Record<string, Part | null | undefined>): Line[] {
  return columns(Object.entries(values).flatMap(([label, value]) => (value ? [[styled('dim', label), value]] : [])));
}
