// A credential says who makes a call, not what the call does. So a new one must not make a retry repeat the call.
// Fingerprints depend on these names: to change them, give a new engine a new rule.
import { isObject, type Json } from '../../values/json.js';

const CREDENTIAL_HEADER =
  /auth(?!or(?!i[sz]))|token|secret|session|cookie|signature|credential|passw|[cx]srf|jwt|(api|app|access|subscription)[-_]?key/i;
/** These name a place in a list, or the call itself. */
const OTHER_TOKEN = /page|next|cursor|continuation|sync|idempoten/i;
/** In a query, a plain `token` or `key` is as likely to name what the call acts on. */
const CREDENTIAL_PARAMETER = /^(access|api|auth|oauth|session)[-_]?(token|key)$/i;

export function isCredentialName(name: string): boolean {
  return CREDENTIAL_HEADER.test(name) && !OTHER_TOKEN.test(name);
}

/** Whether this place in the input of `tools/http` holds a credential. */
export function isCredentialPath([port, name]: (string | number)[]): boolean {
  if (port === 'headers') return isCredentialName(String(name));
  return port === 'query' && CREDENTIAL_PARAMETER.test(String(name));
}

/** The text under each key, at any depth, that is named like a credential. */
export function credentialsIn(value: Json): string[] {
  if (!isObject(value)) return Array.isArray(value) ? value.flatMap(credentialsIn) : [];
  return Object.entries(value).flatMap(([name, part]) =>
    typeof part === 'string' && isCredentialName(name) ? part : credentialsIn(part),
  );
}
