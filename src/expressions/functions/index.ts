import type { Json } from '../../values/json.js';
import type { Budget } from '../budget.js';
import { expressionError } from '../values.js';
import { COLLECTION_FUNCTIONS } from './collections.js';
import { CONVERSION_FUNCTIONS } from './conversions.js';
import { ENCODING_FUNCTIONS } from './encodings.js';
import { FORMAT_FUNCTIONS } from './format.js';
import { NUMBER_FUNCTIONS } from './numbers.js';
import type { Builtin } from './signature.js';
import { STRING_FUNCTIONS } from './strings.js';
import { TIME_FUNCTIONS } from './times.js';

export const FUNCTIONS: ReadonlyMap<string, Builtin> = new Map(
  [
    STRING_FUNCTIONS,
    COLLECTION_FUNCTIONS,
    NUMBER_FUNCTIONS,
    CONVERSION_FUNCTIONS,
    TIME_FUNCTIONS,
    FORMAT_FUNCTIONS,
    ENCODING_FUNCTIONS,
  ].flatMap((group) => Object.entries(group)),
);

export function callFunction(name: string, args: Json[], budget: Budget): Json {
  const found = FUNCTIONS.get(name);
  if (!found) throw expressionError(`This worker has no function ${name}().`);
  return found.run(name, args, budget);
}
