// The page behind an approval's callback URL. It has no script, so it also works in a mail client's browser.
import type { Approval } from '../src/waits/shapes.js';

const SHOWN_CHARACTERS = 10_000;

const OUTCOMES = {
  approved: { tone: 'good', words: 'Approved' },
  rejected: { tone: 'bad', words: 'Rejected' },
  expired: { tone: 'idle', words: 'The run no longer waits for an answer' },
};

class Markup {
  constructor(readonly text: string) {}
}

function escaped(part: Markup | string | false | null): string {
  if (part instanceof Markup) return part.text;
  const text = part || '';
  const shown = text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}… (the rest is cut)` : text;
  return shown.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Whatever is put in stays text, unless it was made here too. */
function markup(strings: TemplateStringsArray, ...parts: (Markup | string | false | null)[]): Markup {
  return new Markup(String.raw({ raw: strings }, ...parts.map(escaped)));
}

/** `root` leads from the page up to the console. */
function page(root: string, title: string, content: Markup): string {
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>${title} · Braid</title>
<link rel="icon" href="${root}assets/icon.svg">
<link rel="stylesheet" href="${root}assets/console.css">
<main class="alone">
  <span class="brand">Braid</span>
  <div class="card padded stack">${content}</div>
</main>
</html>`.text;
}

export function noticePage(root: string, title: string, text: string): string {
  return page(root, title, markup`<h1>${title}</h1><p class="muted">${text}</p>`);
}

// Enter in a field presses a form's first button. A disabled one keeps that from being an answer.
const form = (url: string): Markup => markup`
<form class="stack" method="post">
  <input type="submit" disabled hidden>
  <label>Your name (optional) <input name="by" maxlength="500" autocomplete="name"></label>
  <label>Reason (optional) <textarea name="reason" maxlength="5000"></textarea></label>
  <div class="actions">
    <button class="danger" formaction="${url}/reject">Reject</button>
    <button class="primary" formaction="${url}/approve">Approve</button>
  </div>
</form>`;

function outcome({ by, reason }: Approval, status: keyof typeof OUTCOMES, isLate: boolean): Markup {
  const { tone, words } = OUTCOMES[status];
  return markup`<p class="notice" role="status" data-tone="${tone}">${words}${by && ` by ${by}`}${reason ? `: ${reason}` : '.'}</p>
  ${isLate && markup`<p role="alert">This was settled before your answer came, so yours changed nothing.</p>`}`;
}

export function approvalPage(approval: Approval, place: { root: string; url: string; isLate: boolean }): string {
  const { workflow, message, details, status } = approval;
  const shown = typeof details === 'string' ? details : JSON.stringify(details, null, 2);
  const content = markup`
<p class="muted">${workflow} asks</p>
<h1 class="message">${message}</h1>
${details !== null && markup`<figure class="value"><figcaption>Details</figcaption><pre tabindex="0">${shown}</pre></figure>`}
${status === 'open' ? form(place.url) : outcome(approval, status, place.isLate)}`;
  return page(place.root, 'Approval', content);
}
