/**
 * Visits each node as soon as all that it waits for have been visited, never waiting for a whole wave.
 * Nodes that are ready together start in the order of `nodes`. Open runs replay this order, so it must never change.
 * `waitsFor` may name nodes outside the set, which count as visited. `visit` must not reject.
 */
export function walkGraph<Node extends { id: string }>(
  nodes: readonly Node[],
  waitsFor: (node: Node) => Iterable<string>,
  visit: (node: Node) => Promise<void>,
): Promise<void> {
  const followers = new Map(nodes.map(({ id }) => [id, [] as Node[]]));
  const waiting = new Map<Node, number>();
  for (const node of nodes) {
    let count = 0;
    for (const id of waitsFor(node)) if (followers.get(id)?.push(node)) count++;
    waiting.set(node, count);
  }

  return new Promise((resolve, reject) => {
    let left = nodes.length;
    const begin = (node: Node): void => {
      visit(node).then(() => {
        for (const follower of followers.get(node.id) ?? []) {
          const count = (waiting.get(follower) ?? 0) - 1;
          waiting.set(follower, count);
          if (count === 0) begin(follower);
        }
        if (--left === 0) resolve();
      }, reject);
    };
    if (left === 0) resolve();
    nodes.filter((node) => waiting.get(node) === 0).forEach(begin);
  });
}
