import { BraidError } from '../../src/values/errors.js';
import { asText, type Json } from '../../src/values/json.js';
import type { Log } from '../../src/engine/effect.js';
import { oneLine, say, styled } from '../output/terminal.js';
import type { Env } from '../settings.js';

const STYLES = { debug: 'dim', info: 'cyan', warn: 'yellow', error: 'red' } as const;
const LEVELS = Object.keys(STYLES);

function readableLog(least: string): Log {
  const writer = (level: keyof Log) => (fields: object, message: string) => {
    if (LEVELS.indexOf(level) < LEVELS.indexOf(least)) return;
    const pairs = Object.entries(fields).filter(([, value]) => value !== undefined);
    const details = pairs.map(
      ([name, value]) => ` ${name}=${value instanceof Error ? value.message : asText(value as Json)}`,
    );
    const time = new Date().toLocaleTimeString('sv-SE');
    say([
      styled('dim', `${time} `),
      styled(STYLES[level], `${level} `),
      message,
      styled('dim', oneLine(details.join(''))),
    ]);
  };
  return { debug: writer('debug'), info: writer('info'), warn: writer('warn'), error: writer('error') };
}

/** On stderr: lines for people on a terminal, and JSON anywhere else. */
export async function openLog(env: Env): Promise<Log> {
  const level = env['BRAID_LOG_LEVEL']?.toLowerCase() ?? 'info';
  if (!LEVELS.includes(level))
    throw new BraidError('INVALID_SETTING', `BRAID_LOG_LEVEL must be one of ${LEVELS.join(', ')}.`);
  if (process.stderr.isTTY) return readableLog(level);
  const { pino, stdTimeFunctions } = await import('pino');
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino<never, false>({ level, formatters, timestamp: stdTimeFunctions.isoTime }, process.stderr) as Log;
}
