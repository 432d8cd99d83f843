export const median = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

export const figure = (value) =>
  value.toLocaleString('en', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

/** The median, with the lowest and highest sample. */
export const spread = (samples) =>
  `${figure(median(samples))} (${figure(Math.min(...samples))}–${figure(Math.max(...samples))})`;

export function printTable(head, rows) {
  for (const cells of [head, head.map(() => '---'), ...rows]) console.log(`| ${cells.join(' | ')} |`);
  console.log();
}
