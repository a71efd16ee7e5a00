// The server draws every state. This only fetches the next one and swaps it in, so the page works without it.
const TYPING_PAUSE_MS = 80;
const form = document.getElementById("search");
const input = form.elements.q;
const main = document.querySelector("main");
const notice = document.getElementById("notice");
let pending = new AbortController();
let timer;
let typing = false; // a run of keystrokes makes one history entry
let uncounted = false;
let shown = location.search;

function addressOf(source, extra = {}) {
  const pairs = [...new FormData(source), ...Object.entries(extra)].filter(([, value]) => value);
  return `${source.action}?${new URLSearchParams(pairs)}`;
}

function cancel() {
  clearTimeout(timer);
  pending.abort();
}

// `how` is "push", "replace" or "restore". Resolves to whether the state was shown.
async function show(address, how, typed = false) {
  cancel();
  const { signal } = (pending = new AbortController());
  main.ariaBusy = "true";
  let next;
  try {
    next = new DOMParser().parseFromString(await (await fetch(address, { signal })).text(), "text/html");
  } catch {
    // Told below, like a proxy's error page.
  }
  if (signal.aborted) return false;
  main.ariaBusy = null;
  const arrived = next?.querySelector("main[data-address]");
  notice.className = arrived ? "unseen" : "note";
  notice.textContent = arrived ? arrived.querySelector("h1").textContent : main.dataset.unavailable;
  if (!arrived) return false;
  if (how !== "restore") history[`${how}State`](null, "", arrived.dataset.address);
  shown = location.search;
  uncounted = typed || (uncounted && new URLSearchParams(shown).has("prefix"));
  typing = typed;
  document.title = next.title;
  if (!typed) input.value = next.getElementById("search").elements.q.value;
  swap(next);
  return true;
}

function swap(next) {
  const focused = document.activeElement;
  for (const details of main.querySelectorAll("details[data-toggled]")) {
    const same = next.getElementById(details.id);
    if (same) Object.assign(same, { open: details.open }).dataset.toggled = "";
  }
  for (const id of ["carried", "results", "facets"]) {
    document.getElementById(id).replaceChildren(...next.getElementById(id).childNodes);
  }
  const facets = document.getElementById("facets");
  if (!facets.childElementCount) facets.hidePopover?.();
  if (!focused.isConnected) {
    (document.getElementById(focused.id) ?? document.getElementById("results")).focus({ preventScroll: true });
  }
}

// A query that was only typed is counted when the visitor follows a hit or leaves.
function count() {
  if (uncounted && input.value.trim()) navigator.sendBeacon(`${form.action}searched${shown}`);
  uncounted = false;
}

input.addEventListener("input", () => {
  cancel();
  timer = setTimeout(() => show(addressOf(form, { prefix: "1" }), typing ? "replace" : "push", true), TYPING_PAUSE_MS);
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  show(addressOf(event.target), typing && event.target === form ? "replace" : "push");
  if (event.target === form && matchMedia("(pointer: coarse)").matches) input.blur(); // puts the keyboard away
});

document.addEventListener("change", ({ target }) => target.id === "sort" && target.form.requestSubmit());

document.addEventListener("click", async (event) => {
  const details = event.target.closest("summary")?.parentElement;
  if (details) details.dataset.toggled = "";
  if (event.target.closest("[data-hit]")) count();
  const link = event.target.closest("a[data-go]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const paging = link.closest(".paging");
  if ((await show(link.href, "push")) && paging) scrollTo(0, 0);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    input.focus();
    input.select();
  }
  const stops = [input, ...main.querySelectorAll(".suggestions a, [data-hit]")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stop = step && stops.includes(event.target) && stops[stops.indexOf(event.target) + step];
  if (stop) {
    event.preventDefault();
    stop.focus();
  }
});

addEventListener("popstate", () => location.search !== shown && show(location.href, "restore"));
addEventListener("pagehide", count);
document.addEventListener("error", ({ target }) => target.matches?.("img") && (target.hidden = true), true);
for (const image of document.images) if (image.complete && !image.naturalWidth) image.hidden = true;
document.documentElement.classList.add("live");
