// Runs the order example against its shop, as a user would: through the `braid` command.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { startShop } from '../examples/order-fulfilment/shop.js';

const root = fileURLToPath(new URL('..', import.meta.url));

async function braid(...args) {
  const command = spawn(process.execPath, ['dist/cli/main.js', ...args], { cwd: root, stdio: 'inherit' });
  const [code] = await once(command, 'exit');
  return code ?? 1;
}

// Ctrl-C is for the command, which cancels the run. The shop must stay up for the undo calls.
process.on('SIGINT', () => {});

const { url, books, server } = await startShop();
console.error(`A shop with 200 open orders is at ${url}. Some of its calls fail once, and one card is declined.\n`);
const settings = ['--workflows', 'examples', '--allow-host', '127.0.0.1'];
process.exitCode = await braid('run', 'fulfil-orders', '--set', `shop=${url}`, ...settings);
server.close();
server.closeAllConnections();

const twice = books.charged.length - new Set(books.charged).size;
console.error(`
The shop's own books:
  ${books.charged.length} cards charged, ${twice} of them twice; ${books.refunded.length} refunded
  ${books.shipped.length} orders shipped
  ${books.hiccups} calls failed once
  ${books.released.length} of ${books.reserved.length} reservations undone

To look at the run in the console and in Temporal UI: npm start`);
