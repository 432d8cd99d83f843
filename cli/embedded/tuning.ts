/** Dynamic config for a server that has one user, on the same machine. */
const DYNAMIC_CONFIG = {
  'frontend.enableServerVersionCheck': false,
  'system.namespaceMinRetentionLocal': '1s',

  // At the stock 20 polls a second, every step of a run waits up to 50 ms, twice.
  'history.transferProcessorMaxPollRPS': 2000,
  'history.timerProcessorMaxPollRPS': 2000,
  'history.visibilityProcessorMaxPollRPS': 200,
  // The stock value, an allowance for clocks that differ between hosts, makes every timer last a second at least.
  'history.timerProcessorMaxTimeShift': '10ms',

  'system.enableActivityEagerExecution': true,
  'system.enableEagerWorkflowStart': true,
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,

  // These limits keep a cluster's tenants from starving each other. Here they could only turn a burst into errors.
  'frontend.rps': 100_000,
  'frontend.namespaceRPS': 100_000,
  'frontend.namespaceRPS.visibility': 1000,
  'frontend.namespaceCount': 10_000,
  'history.rps': 100_000,
  'matching.rps': 100_000,
  'worker.schedulerNamespaceStartWorkflowRPS': 1000,
};

export const TUNING_ARGS = [
  ['--sqlite-pragma', 'journal_mode=WAL'],
  ...Object.entries(DYNAMIC_CONFIG).map(([key, value]) => [
    '--dynamic-config-value',
    `${key}=${JSON.stringify(value)}`,
  ]),
].flat();
