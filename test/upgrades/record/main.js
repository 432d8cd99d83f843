// Records the one set that its argument names.
import { register, syncBuiltinESMExports } from 'node:module';
import os from 'node:os';

// Workers' identities and the workspace nodes' outputs hold the host name.
os.hostname = () => 'recorder';
syncBuiltinESMExports();
register('./use-build.js', import.meta.url);

const { recordSet } = await import('./set.js');
await recordSet(process.argv[2]);
// The runs that were left open still hold the worker.
process.exit();
