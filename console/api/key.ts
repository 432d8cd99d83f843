import { signal } from '../signal.js';

/** One origin can hold several Braids, each under a path and with a key of its own. */
const ITEM = `braid key ${location.pathname}`;

function stored(): string | null {
  try {
    return localStorage.getItem(ITEM);
  } catch {
    return null;
  }
}

export const session = signal({ key: stored(), wasRefused: false });

export function setKey(key: string | null, { wasRefused = false } = {}): void {
  session.set({ key, wasRefused });
  try {
    if (key === null) localStorage.removeItem(ITEM);
    else localStorage.setItem(ITEM, key);
  } catch {
    // Where storage is blocked, the key lasts as long as the page.
  }
}

// Signing in or out in one tab does so in all.
addEventListener('storage', ({ key: item, newValue }) => {
  if (item === ITEM) session.set({ key: newValue, wasRefused: false });
});

/** A fragment is never sent to a server, but it would stay in the address bar and behind the Back button. */
export function takeKeyFromAddress(): void {
  if (!location.hash.startsWith('#key=')) return;
  const key = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('key');
  history.replaceState(null, '', '#/runs');
  if (key) setKey(key);
}
