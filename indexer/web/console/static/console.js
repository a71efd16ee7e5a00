// Keeps the parts marked data-live up to date. <main> says where to ask, and how often; a page at rest says neither.
const main = document.querySelector("main");
const offline = document.getElementById("offline");
const RETRY_SECONDS = 5;
let timer;

// In place, so that focus, a selection, an open <details> and a click under way all survive.
function update(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.nodeName === "DETAILS") fresh.open = old.open;
  copyAttributes(old, fresh);
  const olds = [...old.childNodes], news = [...fresh.childNodes];
  news.forEach((node, index) => (olds[index] ? update(olds[index], node) : old.append(node)));
  olds.slice(news.length).forEach(node => node.remove());
}

function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
}

async function refresh() {
  if (document.hidden) return;
  try {
    const reply = await fetch(main.dataset.from, { signal: AbortSignal.timeout(30_000) });
    if (reply.redirected || reply.status === 404) return location.assign(main.dataset.from); // logged out, or pruned
    if (!reply.ok) throw new Error(reply.statusText);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(part.id);
      if (fresh) update(part, fresh);
    }
    copyAttributes(main, page.querySelector("main"));
    document.title = page.title;
    offline.hidden = true;
    wait(main.dataset.every);
  } catch {
    offline.hidden = false;
    wait(RETRY_SECONDS);
  }
}

function wait(seconds) {
  clearTimeout(timer);
  if (seconds) timer = setTimeout(refresh, seconds * 1000);
}

document.addEventListener("visibilitychange", () => main.dataset.every && refresh());
wait(main.dataset.every);
