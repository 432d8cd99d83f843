import { signal } from '../signal.js';

/** A hidden tab asks for nothing: a browser opens only six connections to a server, and each stream holds one. */
export const isVisible = signal(!document.hidden);
document.addEventListener('visibilitychange', () => isVisible.set(!document.hidden));
