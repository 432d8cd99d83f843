import { useEffect, type ReactNode } from 'react';
import { signal } from '../signal.js';

const SHOWN_MS = 4000;

const latest = signal<{ text: string } | null>(null);

/** Says that a change went through. */
export function announce(text: string): void {
  latest.set({ text });
}

export function Toast(): ReactNode {
  const message = latest.use();
  useEffect(() => {
    const timer = setTimeout(() => latest.set(null), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [message]);
  return (
    <div className="toast" aria-live="polite">
      {message?.text}
    </div>
  );
}
