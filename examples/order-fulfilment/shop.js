// A small shop for the example to call. It keeps its books in memory, and misbehaves in a few set ways.
// On its own: node shop.js [PORT]
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const SHOP_PORT = 7401;
const PAGE_SIZE = 50;
const DECLINED_ORDER = 113;

export function createShop(orderCount = 200) {
  const orders = Array.from({ length: orderCount }, (_, index) => ({
    id: index + 1,
    sku: `SKU-${100 + (index % 7)}`,
    amount: 20 + (index % 60),
    card: index + 1 === DECLINED_ORDER ? 'card_expired' : 'card_ok',
  }));
  const books = { reserved: [], released: [], charged: [], refunded: [], shipped: [], alerts: [], hiccups: 0 };
  const answersByKey = new Map();
  const hiccuped = new Set();

  function book(list, entry, body = {}) {
    list.push(entry);
    return { status: 200, body };
  }

  function serve(method, url, body) {
    const [, collection, id] = url.pathname.split('/');
    switch (`${method} ${collection}`) {
      case 'GET orders': {
        const end = Number(url.searchParams.get('page') ?? 1) * PAGE_SIZE;
        return { status: 200, body: { orders: orders.slice(end - PAGE_SIZE, end), has_more: end < orders.length } };
      }
      case 'GET books':
        return { status: 200, body: books };
      case 'POST reservations':
        return book(books.reserved, body.order);
      case 'DELETE reservations':
        return book(books.released, Number(id));
      case 'POST charges':
        if (body.card === 'card_ok') return book(books.charged, body.order);
        return { status: 402, body: { error: `The card for order ${body.order} was declined` } };
      case 'DELETE charges':
        return book(books.refunded, Number(id));
      case 'POST shipments':
        return book(books.shipped, body.order, { tracking: `TRK-${body.order}` });
      case 'POST alerts':
        return book(books.alerts, body.text);
      default:
        return { status: 404, body: { error: 'No such route' } };
    }
  }

  function hiccupsOnce(path, order) {
    if (hiccuped.has(`${path} ${order}`)) return false;
    hiccuped.add(`${path} ${order}`);
    books.hiccups++;
    return true;
  }

  function handle({ method, path, headers, body }) {
    // The carrier is busy: nothing happened.
    if (path === '/shipments' && body.order % 40 === 7 && hiccupsOnce(path, body.order)) {
      return { status: 503, body: { error: 'The carrier is busy' } };
    }
    const key = headers['idempotency-key'];
    const answer = answersByKey.get(key) ?? serve(method, new URL(path, 'http://shop'), body);
    if (key) answersByKey.set(key, answer);
    // The card was charged but the answer is lost: only the key keeps a retry from charging it twice.
    if (path === '/charges' && body.order % 50 === 21 && hiccupsOnce(path, body.order)) {
      return { status: 502, body: { error: 'Bad gateway' } };
    }
    return answer;
  }

  return { books, handle };
}

export async function startShop(port) {
  const { books, handle } = createShop();
  const server = createServer((request, response) => {
    const { method, url: path, headers } = request;
    const send = ({ status, body }) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    (method === 'POST' ? json(request) : Promise.resolve())
      .then((body) => handle({ method, path, headers, body }))
      .then(send, (error) => send({ status: 400, body: { error: error.message } }));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, books, server };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { url } = await startShop(Number(process.argv[2] ?? SHOP_PORT));
  console.log(`The shop is at ${url}; its books are at ${url}/books`);
}
