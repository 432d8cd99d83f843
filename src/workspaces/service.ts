import { z } from 'zod';
import type { Core } from '../runs/core.js';

export const linkSchema = z.object({
  address: z.string().describe("Temporal's address, as the server reaches it."),
  namespace: z.string(),
});
export type Link = z.output<typeof linkSchema>;

/** What a workspace's worker needs from Braid, having no database of its own. */
export class Workspaces {
  constructor(private readonly core: Core) {}

  /** Holds no credentials: a workspace brings its own. */
  link(): Link {
    const { options, namespace } = this.core.temporal;
    return { address: options.address, namespace };
  }

  saveValue(tree: string, bytes: Uint8Array): Promise<string> {
    return this.core.store.largeValues.save(tree, bytes);
  }

  loadValue(tree: string, hash: string): Promise<Uint8Array> {
    return this.core.store.largeValues.load(tree, hash);
  }
}
