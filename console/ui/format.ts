const numbers = new Intl.NumberFormat('en');
const fractions = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD', maximumSignificantDigits: 2 });
const cents = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' });

export const count = (amount: number): string => numbers.format(amount);

/** In cents, unless that would show a small cost as nothing. */
export const usd = (amount: number): string => (amount > 0 && amount < 0.01 ? fractions : cents).format(amount);

/** To two units at most: `340ms`, `4.2s`, `3m 20s`, `2d 4h`. */
export function span(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 10_000) return `${(ms / 1000).toFixed(1)}s`;
  const total = Math.round(ms / 1000);
  const units = Object.entries({
    d: Math.floor(total / 86_400),
    h: Math.floor(total / 3600) % 24,
    m: Math.floor(total / 60) % 60,
    s: total % 60,
  });
  const largest = units.findIndex(([, amount]) => amount > 0);
  const shown = units.slice(largest, largest + 2).filter(([, amount]) => amount > 0);
  return shown.map(([unit, amount]) => `${amount}${unit}`).join(' ');
}

export function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}
