// A spreadsheet runs a cell that starts like a formula, and shows it as text if an apostrophe comes first.

/** Text that already starts with apostrophes gets one more, so that taking one off always gives the text back. */
const LIKE_A_FORMULA = /^'*[\t\r]|^['\s]*[-=+@－＝＋＠]/;
const NEGATIVE_NUMBER = /^-\d+(?:[.,]\d+)?(?:e[-+]?\d+)?$/i;

export function guardFormula(text: string): string {
  return LIKE_A_FORMULA.test(text) && !NEGATIVE_NUMBER.test(text) ? `'${text}` : text;
}

export function unguardFormula(cell: string): string {
  return cell.startsWith("'") && LIKE_A_FORMULA.test(cell) ? cell.slice(1) : cell;
}
