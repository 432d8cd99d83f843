import { say, styled } from '../output/terminal.js';
import { count } from '../output/words.js';
import type { Api } from './api.js';

const RUNS_COUNTED = 100;

/** What needs a server to go on, in words; nothing if all is done. */
export async function whatWaits(api: Api): Promise<string | undefined> {
  const [runs, ...schedules] = await Promise.all([
    // A detached child can outlive every run above it.
    api.get<{ items: unknown[]; next_cursor: string | null }>('/runs', {
      status: 'running',
      include_children: true,
      limit: RUNS_COUNTED,
    }),
    ...['pending', 'running'].map((status) => api.get<{ total: number }>('/schedules', { status, limit: 1 })),
  ]);
  const active = schedules.reduce((sum, { total }) => sum + total, 0);
  const parts = [
    runs.items.length > 0 && `${runs.next_cursor ? 'over ' : ''}${count(runs.items.length, 'open run')}`,
    active > 0 && count(active, 'schedule'),
  ];
  return parts.filter(Boolean).join(' and ') || undefined;
}

export async function sayWhatWaits(api: Api): Promise<void> {
  // The command's own work is done, and must not be reported as failed for the sake of a note.
  const waiting = await whatWaits(api).catch(() => undefined);
  if (!waiting) return;
  say([
    styled('dim', `The background server exits once it is idle, and ${waiting} will then wait for \`braid serve\`.`),
  ]);
}
