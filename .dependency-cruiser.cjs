const upward = (name, from, to) => ({ name, severity: 'error', from: { path: from }, to: { path: to } });

module.exports = {
  forbidden: [
    upward('src-knows-no-process', '^src/', '^(api|workers|cli|console)/|node_modules/(@nestjs|commander|fastify)/'),
    upward('workers-know-no-interface', '^workers/', '^(api|cli|console)/'),
    upward('api-knows-no-cli', '^api/', '^(cli|console)/'),
    upward('definition-stands-alone', '^src/definition/', '^src/(?!definition/)'),
    upward('engine-knows-no-host', '^src/engine/', '^src/(?!definition/|engine/)|node_modules/@temporalio/'),
    upward('store-knows-no-caller', '^src/store/', '^src/(client|express|temporal)/'),
    upward('product-knows-no-test', '^(src|workers|api|cli|console)/', '^(test|bench|chaos|scripts|examples)/'),
    {
      name: 'sandbox-does-no-io',
      severity: 'error',
      from: { path: '^workers/workflows\\.ts$' },
      to: {
        reachable: true,
        path: '^src/(store|client|catalog|express)/|^(node:)?(fs|net|http|crypto|child_process|worker_threads|timers)|node_modules/(undici|kysely|yaml|ai|@temporalio/(client|worker|activity))/',
      },
    },
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    preserveSymlinks: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
