import { execSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findTemporalCli } from '../../dist/cli/embedded/install.js';
import { freePort } from '../../dist/cli/embedded/ports.js';
import { startTemporal } from '../../dist/cli/embedded/temporal.js';
import { endOnExit, onExit, scratchFolder, startScript } from './stage.js';

const PEERS = new URL('../peers/', import.meta.url);

/** A peer is asked over IPC, which costs it less than HTTP costs Braid. */
async function startPeer(script, args) {
  const { child } = await startScript(new URL(script, PEERS), args);
  const waiting = new Map();
  let asked = 0;
  child.on('message', (id) => waiting.get(id)());
  const ask = (work) => (argument) =>
    new Promise((resolve) => {
      waiting.set(++asked, resolve);
      child.send({ id: asked, work, argument });
    });
  return { chain: ask('chain'), batch: ask('batch'), queuedBatch: ask('queuedBatch') };
}

export function startDbos(target, databaseUrl) {
  if (!existsSync(new URL('node_modules', PEERS)))
    execSync('npm ci', { cwd: fileURLToPath(PEERS), stdio: ['ignore', 2, 2] });
  return startPeer('dbos.js', [target.url, databaseUrl]);
}

export async function startStockTemporal(target) {
  const port = await freePort();
  const args = [
    'server',
    'start-dev',
    '--headless',
    '--port',
    `${port}`,
    '--db-filename',
    join(await scratchFolder(), 'temporal.db'),
  ];
  args.push('--dynamic-config-value', 'frontend.enableServerVersionCheck=false');
  const ended = endOnExit(spawn(await findTemporalCli(process.env), args, { stdio: 'ignore' }));
  return Promise.race([startPeer('temporal.js', [target.url, `127.0.0.1:${port}`]), ended]);
}

export async function startTunedTemporal(target) {
  const server = await startTemporal({ dataDir: await scratchFolder(), port: 0, ui: false });
  onExit(server.stop);
  return startPeer('temporal.js', [target.url, server.address]);
}
