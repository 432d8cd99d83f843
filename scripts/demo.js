// Runs the order example against its shop, as a user would: through the `braid` command.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { SHOP_PORT, startShop } from '../examples/order-fulfilment/shop.js';

const root = fileURLToPath(new URL('..', import.meta.url));

async function braid(...args) {
  // If the command has to start a server, that server need not linger.
  const env = { ...process.env, BRAID_IDLE_EXIT: '1s' };
  const command = spawn(process.execPath, ['dist/cli/main.js', ...args], { cwd: root, env, stdio: 'inherit' });
  const [code] = await once(command, 'exit');
  return code ?? 1;
}

// Ctrl-C is for the command, which cancels the run. The shop must stay up for the undo calls.
process.on('SIGINT', () => {});

const { url, books, server } = await startShop(SHOP_PORT).catch(() => startShop(0));
console.error(`A shop with 200 open orders is at ${url}. Some of its calls fail once, and one card is declined.\n`);
const settings = ['--workflows', 'examples', '--allow-host', new URL(url).host];
process.exitCode = await braid('run', 'fulfil-orders', '--set', `shop=${url}`, ...settings);
server.close();
server.closeAllConnections();

const twice = books.charged.length - new Set(books.charged).size;
console.error(`
The shop's own books:
  ${books.charged.length} cards charged, ${twice} of them twice; ${books.refunded.length} refunded
  ${books.shipped.length} orders shipped
  ${books.hiccups} calls failed once and were repeated
  ${books.released.length} of ${books.reserved.length} reservations undone

To look at the run in the console and in Temporal UI: npm start`);
