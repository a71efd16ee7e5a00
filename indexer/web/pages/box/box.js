// The server wraps this in a function of `given`: the default core, the messages by language, and the styles.
// It writes no HTML and no style element, so a host page's Content-Security-Policy need only allow the server.
"use strict";
const script = document.currentScript;
const options = script.dataset;
const server = new URL(".", script.src);
const HITS = 8;
const TYPING_PAUSE_MS = 80;
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#x27": "'", "#39": "'", "#34": '"' };
const NOT_OPTIONS = ["sku", "gtin", "mpn", "image", "brand", "currency", "description"]; // as in cards.py
const sheet = new CSSStyleSheet();
sheet.replaceSync(given.styles);

let box; // the open dialog's parts
let pending = new AbortController();
let timer;
let answered = Promise.resolve();
let uncounted = null;
let lastQuery = "";

const language = () => (options.lang ?? document.documentElement.lang).trim().replace("_", "-");

// The host's tag if there are messages for it. Browsers refuse a malformed one.
function locale() {
  try {
    const { baseName, language: primary } = new Intl.Locale(language() || navigator.language);
    const key = [baseName.toLowerCase(), primary].find((each) => Object.hasOwn(given.languages, each));
    if (key) return { tag: baseName, messages: given.languages[key] };
  } catch {}
  return { tag: "en", messages: given.languages.en };
}

const say = (key, values = {}) => locale().messages[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);

function results(count) {
  const { tag, messages } = locale();
  const key = `results_${new Intl.PluralRules(tag).select(count)}`;
  return say(key in messages ? key : "results_other", { count: count.toLocaleString(tag) });
}

function price(amount, currency = "") {
  const coded = /^[a-z]{3}$/i.test(currency);
  const format = coded ? { style: "currency", currency } : { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return `${amount.toLocaleString(locale().tag, format)} ${coded ? "" : currency}`.trim();
}

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

const span = (name, ...children) => make("span", { class: name }, ...children);

function isolated(...children) {
  const host = document.createElement("sitedex-box");
  host.attachShadow({ mode: "open" }).append(...children);
  host.shadowRoot.adoptedStyleSheets = [sheet];
  host.lang = locale().tag;
  return host;
}

function safe(address) {
  try {
    const url = new URL(address, location.href);
    return address && /^https?:$/.test(url.protocol) ? url.href : "";
  } catch {
    return "";
  }
}

function at(path, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return new URL(`${path}?${query}`, server).href;
}

// Plain text, with the matches at the odd places.
const partsOf = (snippet) =>
  snippet.split(/<\/?mark>/).map((part) => part.replace(/&(#?\w+);/g, (all, name) => ENTITIES[name] ?? all));

// A snippet from the top of a section begins with the heading, which would then be read twice.
function belowHeading({ snippet, section = "" }) {
  const [words, heading] = [snippet.split(/\s+/), section.split(/\s+/)];
  const lead = partsOf(words.slice(0, heading.length).join(" "));
  return lead.length % 2 && lead.join("") === heading.join(" ") ? words.slice(heading.length).join(" ") : snippet;
}

function variantName({ id, title, fields }) {
  const named = Object.entries(fields).filter(([name, value]) => typeof value === "string" && !NOT_OPTIONS.includes(name));
  return title || named.map(([, value]) => value).join(" / ") || id;
}

function marked(snippet) {
  const parts = partsOf(snippet);
  if (parts.length > 1 && parts[0].length > 60) parts[0] = parts[0].slice(-50).replace(/^\S*/, "…"); // two lines show
  return parts.map((part, n) => (n % 2 ? make("mark", {}, part) : part));
}

function option(href, ...children) {
  return make("a", { href, role: "option", tabindex: -1, "aria-selected": false }, ...children);
}

function hitOption(hit, asked) {
  const field = (name) => [hit.variant?.fields[name] ?? hit.fields[name]].flat()[0];
  const isProduct = ["product", "sku"].includes(hit.type);
  const title = hit.title || hit.url || hit.id;
  const picture = span(`picture ${isProduct ? "product" : hit.section ? "section" : "page"}`);
  if (isProduct && safe(field("image"))) {
    picture.append(make("img", { src: safe(field("image")), alt: "" }));
    picture.firstChild.onerror = () => picture.replaceChildren();
  }
  const variant = (hit.variant ? variantName(hit.variant) : "").replace(title, "").replace(/^[\s,:/–-]+/, "");
  const facts = [field("brand"), variant, field("in_stock") === false && say("sold_out")].filter(Boolean).join(" · ");
  const section = !isProduct && hit.section && !title.includes(hit.section) && span("muted", ` › ${hit.section}`);
  const detail = span("detail", ...(isProduct && facts ? [facts] : marked(section ? belowHeading(hit) : hit.snippet)));
  return option(
    safe(hit.link) || at("", { ...asked, q: title, prefix: "" }),
    picture,
    span("text", span("title", title, section), detail),
    typeof field("price") === "number" && span("price", price(field("price"), field("currency"))),
  );
}

async function ask(asked, signal) {
  const { core = given.core, ...rest } = asked;
  const reply = await fetch(at(`api/cores/${encodeURIComponent(core)}/search`, { ...rest, limit: HITS }), { signal });
  if (!reply.ok) throw new Error(reply.status === 400 ? "refused" : "unavailable");
  return reply.json();
}

async function search(signal) {
  const q = (lastQuery = box.input.value);
  if (!q.trim()) return show(say("start"));
  const asked = { q, prefix: 1, core: options.core, lang: language() };
  try {
    let reply = await ask(asked, signal);
    if (!reply.total && asked.lang) {
      const wider = await ask({ ...asked, lang: "" }, signal); // the site may have nothing in this page's language
      if (wider.total) [reply, asked.lang] = [wider, ""];
    }
    if (signal.aborted) return;
    uncounted = asked;
    if (!reply.total) return show(`${say("nothing")} ${say("for_query", { query: q.trim() })}`, [], say("advice"));
    const all = option(at("", asked), say("see_all"), span("muted", results(reply.total)));
    all.className = "all";
    const note = reply.corrected ? say("corrected", { query: reply.corrected }) : reply.relaxed && say("relaxed");
    show(note || results(reply.total), [...reply.hits.map((hit) => hitOption(hit, asked)), all], "", !note);
  } catch (error) {
    if (!signal.aborted) show(say(error.message === "refused" ? "refused" : "unavailable"));
  }
}

function show(message, rows = [], advice = "", unseen = false) {
  box.status.replaceChildren(span("message", message), advice ? span("advice", ` ${advice}`) : "");
  box.status.className = unseen ? "unseen" : rows.length ? "note" : "empty";
  rows.forEach((row, n) => (row.id = `hit-${n}`));
  box.list.replaceChildren(...rows);
  box.list.hidden = !rows.length;
  box.list.scrollTop = 0;
  box.input.ariaExpanded = String(rows.length > 0);
  select(rows[0]);
}

function select(row) {
  box.selected?.setAttribute("aria-selected", false);
  row?.setAttribute("aria-selected", true);
  box.selected = row;
  if (row) box.input.setAttribute("aria-activedescendant", row.id);
  else box.input.removeAttribute("aria-activedescendant");
}

function cancel() {
  clearTimeout(timer);
  timer = 0;
  pending.abort();
}

function searchNow() {
  cancel();
  answered = search((pending = new AbortController()).signal);
}

async function onKey(event) {
  if (event.isComposing || event.target !== box.input) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const rows = [...box.list.children];
  if (step && rows.length) {
    event.preventDefault();
    select(rows.at((rows.indexOf(box.selected) + step) % rows.length));
    box.selected.scrollIntoView({ block: "nearest" });
  } else if (event.key === "Enter") {
    event.preventDefault();
    if (timer) searchNow(); // a quick typist means the hits of the whole query
    const { signal } = pending;
    await answered;
    if (signal.aborted || !box.selected) return;
    if (event.ctrlKey || event.metaKey) window.open(box.selected.href, "_blank", "noopener");
    else box.selected.click();
  }
}

// A query is counted once, when the visitor has done with it.
function count() {
  if (uncounted) navigator.sendBeacon(at("searched", uncounted));
  uncounted = null;
}

function close() {
  if (!box) return;
  const { dialog, host } = box;
  box = null;
  cancel();
  count();
  dialog.close();
  host.remove();
}

function open(q) {
  if (box) return;
  const input = make("input", {
    role: "combobox", "aria-label": say("search"), "aria-controls": "hits", "aria-autocomplete": "list",
    placeholder: say("placeholder"), autocomplete: "off", autocapitalize: "off", spellcheck: false, enterkeyhint: "go",
  });
  const button = make("button", { class: "close", type: "button" }, say("close"));
  const status = make("p", { role: "status" });
  const list = make("div", { id: "hits", role: "listbox", "aria-label": say("title"), tabindex: -1 });
  const keys = [["↑↓", "key_move"], ["↵", "key_open"], ["esc", "key_close"]];
  const footer = make("div", { class: "keys" }, ...keys.map(([key, does]) => span("", make("kbd", {}, key), say(does))));
  const field = make("div", { class: "field" }, span("lens"), input, button);
  const dialog = make("dialog", { "aria-label": say("title") }, field, status, list, footer);
  box = { host: isolated(dialog), dialog, input, status, list };

  input.oninput = () => {
    cancel();
    timer = setTimeout(searchNow, TYPING_PAUSE_MS);
  };
  button.onclick = close;
  dialog.onclose = () => box?.dialog === dialog && close();
  dialog.onmousedown = (event) => event.target === dialog && close(); // the backdrop
  dialog.onkeydown = onKey;
  for (const type of ["keydown", "keypress", "keyup"]) {
    dialog.addEventListener(type, (event) => event.stopPropagation()); // the host page may have shortcuts of its own
  }
  list.onmousemove = ({ target }) => target.closest("a") && select(target.closest("a"));
  list.onclick = (event) => {
    if (!event.target.closest("a")) return;
    count();
    if (!(event.ctrlKey || event.metaKey || event.shiftKey)) dialog.close(); // the link may be a section of this page
  };

  document.body.append(box.host);
  input.value = typeof q === "string" ? q : lastQuery;
  dialog.showModal();
  input.select();
  show(say("start"));
  searchNow();
}

document.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || !event.target.closest?.("[data-sitedex-open]")) return;
  event.preventDefault();
  open();
});

document.addEventListener("keydown", (event) => {
  const [target] = event.composedPath();
  const writing = target.isContentEditable || target.matches?.("input, textarea, select");
  const command = event.ctrlKey || event.metaKey;
  if (options.shortcuts === "off" || event.defaultPrevented) return;
  if (command ? event.key === "k" : event.key === "/" && !writing) {
    event.preventDefault();
    open();
  }
});

function addButton() {
  if (options.button === "off" || document.querySelector("[data-sitedex-open]")) return;
  const inline = document.body.contains(script);
  const hint = options.shortcuts !== "off" && make("kbd", { "aria-hidden": true }, "/");
  const attributes = { class: inline ? "opener" : "opener floating", type: "button", "aria-haspopup": "dialog" };
  const button = make("button", attributes, span("lens"), say("search"), hint);
  button.onclick = open;
  if (inline) script.after(isolated(button));
  else document.body.append(isolated(button));
}

addEventListener("pagehide", close);
if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", addButton);
else addButton();
window.sitedex = { open, close };
