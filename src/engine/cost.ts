/** What one call cost. */
export interface Spend {
  /** `provider/model`, or any name for what was paid for. Default: the node's type. */
  provider?: string;
  /** `null` when the price is not known. The `cost` view then lists the provider as unpriced. */
  usd: number | null;
  inputTokens?: number;
  outputTokens?: number;
}

export type ProviderCost = { usd: number; inputTokens: number; outputTokens: number; unpriced: boolean };

/** Costs by provider. */
export type Cost = Record<string, ProviderCost>;

export function costOf(provider: string, { usd, inputTokens = 0, outputTokens = 0 }: Spend): Cost {
  return { [provider]: { usd: usd ?? 0, inputTokens, outputTokens, unpriced: usd === null } };
}

export function addCost(first: Cost | undefined, second: Cost | undefined): Cost | undefined {
  if (!first || !second) return first ?? second;
  const sum = new Map(Object.entries(first));
  for (const [provider, more] of Object.entries(second)) {
    const before = sum.get(provider);
    sum.set(provider, {
      usd: (before?.usd ?? 0) + more.usd,
      inputTokens: (before?.inputTokens ?? 0) + more.inputTokens,
      outputTokens: (before?.outputTokens ?? 0) + more.outputTokens,
      unpriced: (before?.unpriced ?? false) || more.unpriced,
    });
  }
  return Object.fromEntries(sum);
}

export function totalUsd(cost: Cost | undefined): number {
  return Object.values(cost ?? {}).reduce((sum, { usd }) => sum + usd, 0);
}
