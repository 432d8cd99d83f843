// The sizes of the work, the same for Braid and its peers.
export const CHAIN_STEPS = 10;
export const ITEM_STEPS = 3;
export const AT_ONCE = 20;
