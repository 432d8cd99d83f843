import { treeOf } from '../engine/ids.js';
import type { Tenant } from '../temporal/binding.js';
import type { RunStore } from './store.js';

export function runTenant(runs: RunStore): Tenant {
  return {
    openWorkflows: () => runs.someOpen(),
    async hasEnded(workflowId) {
      // A crew, a handed-over task or an execution has no row, and ends with its tree.
      const head = (await runs.head(workflowId)) ?? (await runs.head(treeOf(workflowId)));
      return head !== undefined && head.status !== 'running';
    },
  };
}
