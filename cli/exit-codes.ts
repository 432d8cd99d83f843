export const EXIT = { done: 0, notCompleted: 1, badInput: 2, interrupted: 130 } as const;
