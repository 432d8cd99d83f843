// A module hook that points the imports of `product.js` at the build, since Node cannot load TypeScript.
// Tests load the sources themselves: the build keeps the old copy of a file that has moved, and would hide the move.
export function resolve(specifier, context, next) {
  const isProduct = context.parentURL?.endsWith('/upgrades/product.js');
  return next(isProduct ? specifier.replace('../../', '../../dist/') : specifier, context);
}
