import { withDigitsAsText } from '../values/exact.js';
import { asText, isObject, type Json } from '../values/json.js';

function isKeyHeader(uses: string, name: unknown): boolean {
  return uses === 'tools/http' && String(name).toLowerCase() === 'idempotency-key';
}

/** The idempotency key that an HTTP call has among its `headers`, where it outranks `idempotency_key`. */
export function keyHeaderIn(uses: string, input: Json | undefined): { name: string; value: string } | undefined {
  const headers = isObject(input) ? input['headers'] : undefined;
  const found = isObject(headers) ? Object.entries(headers).findLast(([name]) => isKeyHeader(uses, name)) : undefined;
  return found && found[1] !== null ? { name: found[0], value: asText(withDigitsAsText(found[1])) } : undefined;
}
