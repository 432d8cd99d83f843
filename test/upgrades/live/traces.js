// Finds what a recording gives away about the machine that made it.

/** The host name that the recorder runs under. */
export const RECORDER_HOST = 'recorder';
/** Temporal saves the path of its own file, so the recorder's data folder is this one on every machine. */
export const RECORDER_FOLDER = '/tmp/braid-recording';

const TRACES = [
  // Temporal's identities and sticky queues: `PID@HOST` from the SDK, and `temporal-system@HOST` from the server.
  // The end of a page can cut an identity short, so the first letters of the recorder's name pass too.
  /(?:(?<![\w-])[1-9]\d+|temporal-system)@(?!rec|re\b)[a-z][\w.-]+/gi,
  /(?:file:\/\/|\/(?:home|Users|root|tmp|var|opt|usr|mnt|node_modules|dist)\/)[\w./-]*/g,
];

/** The bytes as text, with the hex of a Postgres dump's binary values decoded. */
const textOf = (bytes) =>
  bytes.toString('latin1').replace(/'\\x([\da-f]+)'/g, (_, hex) => Buffer.from(hex, 'hex').toString('latin1'));

/** Host names, paths and any of `words`. It reads a file's raw bytes, so it sees into blobs and unused pages too. */
export function tracesIn(bytes, words = []) {
  const text = textOf(bytes).replaceAll(`${RECORDER_FOLDER}/temporal.db`, '');
  const found = TRACES.flatMap((pattern) => text.match(pattern) ?? []);
  return [...new Set([...found, ...words.filter((word) => text.includes(word))])];
}
