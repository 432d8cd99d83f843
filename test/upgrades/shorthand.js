// Short ways to write the workflows that the fixtures are recorded from.
export const x = (expression) => `\${{ ${expression} }}`;
export const range = (count) => Array.from({ length: count }, (_, index) => index);
export const task = (uses, inputs, more) => ({ uses, with: inputs, ...more });
export const set = (values, more) => task('utils/set', values, more);

/** `inputs` is those of `fixture/call`, or only its `step`. */
export const call = (inputs, more) =>
  task('fixture/call', typeof inputs === 'string' ? { step: inputs } : inputs, more);
export const subflow = (workflow_path, inputs, more) => task('tools/subflow', { workflow_path, ...inputs }, more);
export const batch = (workflow_path, inputs, more) => task('tools/batch_subflow', { workflow_path, ...inputs }, more);

export const STANDARD = { express: false, named: (name) => name };
export const EXPRESS = { express: true, named: (name) => `express-${name}` };

/** Each flow is a function of its mode. `named` gives the name that another flow has in that mode. */
export const inMode = (mode, flows) =>
  Object.entries(flows).map(([name, flow]) => ({ name: mode.named(name), express: mode.express, ...flow(mode) }));
export const inBothModes = (flows) => [...inMode(STANDARD, flows), ...inMode(EXPRESS, flows)];
