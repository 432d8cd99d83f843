import { useSyncExternalStore } from 'react';

interface Signal<Value> {
  get: () => Value;
  set: (value: Value) => void;
  use: () => Value;
}

/** A value that lives outside React, and that components follow with `use`. */
export function signal<Value>(value: Value): Signal<Value> {
  const listeners = new Set<() => void>();
  const get = (): Value => value;
  const subscribe = (listener: () => void): (() => void) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  return {
    get,
    set(next) {
      value = next;
      for (const listener of listeners) listener();
    },
    use: () => useSyncExternalStore(subscribe, get),
  };
}
