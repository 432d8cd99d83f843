import type { Task } from './workflow.js';

/** Task ids by depth, each wave in file order. Cleanup tasks come last; tasks in or behind a cycle are left out. */
export function wavesOf(tasks: Task[]): string[][] {
  const ordinary = tasks.filter((task) => !task.cleanup);
  return [...layers(ordinary), ...layers(tasks.filter((task) => task.cleanup))];
}

function layers(tasks: Task[]): string[][] {
  const nodes = tasks.map((task) => ({ task, waitsFor: 0, depth: 0, followers: [] as number[] }));
  const byId = new Map(nodes.map((node) => [node.task.id, node]));
  nodes.forEach((node, index) => {
    for (const { task } of node.task.needs) if (byId.get(task)?.followers.push(index)) node.waitsFor++;
  });

  const ready = nodes.filter((node) => node.waitsFor === 0);
  for (const node of ready) {
    for (const index of node.followers) {
      const follower = nodes[index] as (typeof nodes)[number];
      follower.depth = node.depth + 1;
      if (--follower.waitsFor === 0) ready.push(follower);
    }
  }
  const waves: string[][] = [];
  for (const { task, waitsFor, depth } of nodes) if (waitsFor === 0) (waves[depth] ??= []).push(task.id);
  return waves;
}
