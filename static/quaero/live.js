// Keeps a page up to date without taking focus, selection or scroll from its reader:
// #poll fetches the page again, and each [data-live] region is patched node by node.

const offline = document.getElementById("offline");
let lastActive = Date.now();
let lastPoll = 0;
// The latest copy of each region that has not been shown yet.
const waiting = new Map();

// Not `node.id`, which on a form is its field of that name.
const idOf = (node) => node.getAttribute?.("id") ?? "";
const isSame = (a, b) => a.nodeName === b.nodeName && idOf(a) === idOf(b);

function patchAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  patchAttributes(old, fresh);
  // Moving a node would blur it, so those that stay are left where they are.
  const wanted = new Set([...fresh.children].map(idOf));
  for (const child of [...old.children]) {
    if (idOf(child) && !wanted.has(idOf(child))) child.remove();
  }
  const left = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    const limit = idOf(child) ? -1 : left.findIndex(idOf);
    const at = left.findIndex((node, i) => isSame(node, child) && (limit < 0 || i < limit));
    if (at < 0) {
      old.insertBefore(child, left[0] ?? null);
      continue;
    }
    for (const passed of left.splice(0, at)) passed.remove();
    patch(left.shift(), child);
  }
  for (const node of left) node.remove();
}

function isBeingRead(region) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(region, true);
}

function update(region, fresh) {
  // A log stays at its end, unless its reader has scrolled away from there.
  const log = region.querySelector("[data-follow]");
  if (log && log.scrollHeight - log.scrollTop - log.clientHeight > 30) return false;
  if (isBeingRead(region) || document.querySelector("dialog[open]")) return false;
  patch(region, fresh);
  for (const tail of region.querySelectorAll("[data-follow]")) tail.scrollTop = tail.scrollHeight;
  return true;
}

function showWaiting() {
  for (const [region, fresh] of waiting) if (update(region, fresh)) waiting.delete(region);
}

for (const name of ["selectionchange", "scroll", "close"]) {
  document.addEventListener(name, () => setTimeout(showWaiting), { capture: true, passive: true });
}

document.addEventListener("htmx:beforeRequest", (event) => {
  if (event.target.id !== "poll") return;
  const unattended = document.hidden || Date.now() - lastActive > 600_000;
  if (unattended && Date.now() - lastPoll < 60_000) return event.preventDefault();
  lastPoll = Date.now();
});

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, elt } }) => {
  const signedOut = xhr.responseURL && new URL(xhr.responseURL).pathname === "/signin";
  if (signedOut) document.dispatchEvent(new Event("signedout"));
  if (signedOut || (elt.id === "poll" && xhr.status === 404)) return location.reload();
  if (xhr.status) offline.hidden = xhr.status < 500;
  if (elt.id !== "poll" || xhr.status !== 200) return;
  const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) waiting.set(region, fresh);
  }
  showWaiting();
  document.title = page.title;
  if (!page.getElementById("poll")) elt.remove();
});

for (const name of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, () => (offline.hidden = false));
}
for (const name of ["pointermove", "keydown", "visibilitychange"]) {
  document.addEventListener(name, () => (lastActive = Date.now()), { passive: true });
}
for (const log of document.querySelectorAll("[data-follow]")) log.scrollTop = log.scrollHeight;
