import addFormats from 'ajv-formats';
import { Ajv2020 } from 'ajv/dist/2020.js';

export const operationsOf = (document) =>
  Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );

/** Gives a function that lists how a response departs from what `document` says of its operation. */
export function checkerOf(document) {
  const ajv = addFormats(new Ajv2020({ strict: false })).addSchema({ components: document.components }, 'api');
  const validators = new Map();
  return (operation, { status, headers, body }) => {
    const documented = operation.responses[status];
    if (!documented) return [`${status} is not documented`];
    if (!documented.content) return body === '' ? [] : ['the body is not documented'];
    const type = headers.get('content-type')?.split(';')[0];
    if (!documented.content[type]) return [`${type} is not documented`];
    const schema = JSON.stringify(documented.content[type].schema).replaceAll('"#/', '"api#/');
    if (!validators.has(schema)) validators.set(schema, ajv.compile(JSON.parse(schema)));
    const validate = validators.get(schema);
    return validate(body) ? [] : [ajv.errorsText(validate.errors)];
  };
}
