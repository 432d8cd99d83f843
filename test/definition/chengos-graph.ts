type Node = [type: string, config?: object];

/** A ChengOS file in the current form. Each edge is written `source.port > target.port`. */
export function chengosFile(nodes: Record<string, Node>, edges: string[] = []) {
  return {
    schemaVersion: 1,
    name: 'Imported',
    definition: {
      nodes: Object.entries(nodes).map(([name, [nodeType, config]]) => ({
        nodeId: `id-${name}`,
        name,
        nodeType,
        config,
      })),
      edges: edges.map((edge) => {
        const [[source, sourcePort], [target, targetPort]] = edge.split(' > ').map((end) => end.split('.'));
        return { sourceNode: `id-${source}`, sourcePort, targetNode: `id-${target}`, targetPort };
      }),
    },
  };
}
