import type { TaskRecord } from '../../src/engine/views.js';
import { taskCells } from './run.js';
import { columns } from './table.js';
import { render, say, styled, textOf, type Line, type Part } from './terminal.js';

const REDRAW_MS = 100;
const BATCH_LINE_EVERY_MS = 2000;
const ESC = '\u001b[';

/** When they do not all fit, the tasks at work and the failed ones come first. */
function fitted(tasks: TaskRecord[], room: number): TaskRecord[] {
  const rank = ({ status }: TaskRecord): number => ['failure', 'running', 'pending', status].indexOf(status);
  const kept = new Set(tasks.toSorted((first, second) => rank(first) - rank(second)).slice(0, room));
  return tasks.filter((task) => kept.has(task));
}

function clipped(line: Part[], width: number): Part[] {
  let room = width;
  return line.map((part) => {
    const whole = textOf(part);
    const text = whole.length <= room ? whole : room > 0 ? `${whole.slice(0, room - 1)}…` : '';
    room -= text.length;
    return typeof part === 'string' ? text : { ...part, text };
  });
}

/** A run's tasks on stderr: redrawn in place on a terminal, and a line for each change elsewhere. */
export class ProgressDisplay {
  private readonly isLive = process.stderr.isTTY && process.env['TERM'] !== 'dumb';
  private readonly ticker = this.isLive ? setInterval(() => this.draw(), REDRAW_MS).unref() : undefined;
  private readonly told = new Map<string, { state: string; at: number }>();
  private tasks: TaskRecord[] = [];
  private drawnLines = 0;

  update(tasks: TaskRecord[]): void {
    if (tasks.length === 0) return;
    this.tasks = tasks;
    if (!this.isLive) this.tellChanges();
  }

  /** Lines that stay, above the tasks. */
  note(...lines: Line[]): void {
    if (this.isLive) process.stderr.write(this.erase());
    say(...lines);
  }

  close(): void {
    clearInterval(this.ticker);
    if (this.isLive) this.draw();
  }

  private erase(): string {
    const up = this.drawnLines > 0 ? `${ESC}${this.drawnLines}A` : '';
    this.drawnLines = 0;
    return `\r${up}${ESC}J`;
  }

  private draw(): void {
    const shown = fitted(this.tasks, Math.max(1, (process.stderr.rows || 24) - 4));
    const lines: Line[] = columns(shown.map((task) => taskCells(task, true))).map((line) =>
      clipped(line, process.stderr.columns || 80),
    );
    if (shown.length < this.tasks.length) lines.push([styled('dim', `… and ${this.tasks.length - shown.length} more`)]);
    const text = lines.map((line) => `${render(line, process.stderr)}\n`).join('');
    // With wrapping off, even a line of wide characters stays one row, so the count of rows to erase is right.
    process.stderr.write(`${this.erase()}${ESC}?7l${text}${ESC}?7h`);
    this.drawnLines = lines.length;
  }

  private tellChanges(): void {
    const at = Date.now();
    const rows = columns(this.tasks.map((task) => taskCells(task)));
    for (const [index, task] of this.tasks.entries()) {
      const state = `${task.status} ${task.undo?.status} ${task.waiting}`;
      const last = this.told.get(task.id);
      const batchIsDue = task.batch && task.status === 'running' && at - (last?.at ?? 0) >= BATCH_LINE_EVERY_MS;
      if (task.status === 'pending' || (state === last?.state && !batchIsDue)) continue;
      this.told.set(task.id, { state, at });
      say(rows[index] ?? '');
    }
  }
}
