// Runs in every document before its own scripts. It tells when the page has settled, and copies it.
(() => {
  const SHORT_TIMER = 1000; // Milliseconds. A longer timer is not waited for.
  // Time is counted in ticks that the page has run, so that a busy machine cuts no page short.
  const TICK = 25;
  const ROUND = 500;
  const QUIET = 50;
  const QUIET_DESPITE_TIMERS = 2000; // Timers that change nothing for so long only keep watch.
  const LAZY_MARGIN = "10000px 0px";

  const later = setTimeout.bind(window);
  const nextFrame = requestAnimationFrame.bind(window);
  const postTask = scheduler.postTask.bind(scheduler);

  let quietFor = 0;
  const observer = new MutationObserver(() => (quietFor = 0));
  const watch = (root) => observer.observe(root, { childList: true, characterData: true, subtree: true });
  watch(document);

  const shadowRoots = new WeakMap(); // Closed ones too.
  const attachShadow = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    shadowRoots.set(this, root);
    watch(root);
    return root;
  };
  const shadowOf = (element) => shadowRoots.get(element) ?? element.shadowRoot;

  const timers = new Map(); // The delay of each pending timer.
  const idleCallbacks = new Map();
  function track(pending, startName, stopName, repeats) {
    const [start, stop] = [window[startName], window[stopName]];
    window[startName] = (callback, delay, ...rest) => {
      if (typeof callback !== "function") return start(callback, delay, ...rest);
      const id = start(function (...values) {
        if (!repeats) pending.delete(id);
        callback.apply(this, values);
      }, delay, ...rest);
      pending.set(id, Number(delay) || 0);
      return id;
    };
    window[stopName] = (id) => {
      pending.delete(id);
      stop(id);
    };
  }
  track(timers, "setTimeout", "clearTimeout", false);
  track(timers, "setInterval", "clearInterval", true);
  track(idleCallbacks, "requestIdleCallback", "cancelIdleCallback", false);

  let hasWorker = false;
  window.Worker = class extends Worker {
    constructor(...values) {
      super(...values);
      hasWorker = true;
    }
  };
  // Nobody scrolls, so what waits to come into view is told that it has.
  window.IntersectionObserver = class extends IntersectionObserver {
    constructor(callback, options) {
      super(callback, { ...options, rootMargin: LAZY_MARGIN });
    }
  };
  // These could never work, and an app that finds them may wait for them.
  delete Navigator.prototype.serviceWorker;
  window.open = () => null;
  window.print = () => {};

  function isQuiet() {
    const isWaiting = idleCallbacks.size || [...timers.values()].some((delay) => delay <= SHORT_TIMER);
    return document.readyState === "complete" && quietFor >= (isWaiting ? QUIET_DESPITE_TIMERS : QUIET);
  }

  // Waits for `least` milliseconds, and then until the page is quiet or a round is over.
  async function settle(least) {
    let waited = 0;
    do {
      quietFor += TICK;
      waited += TICK;
      await new Promise((resolve) => later(resolve, TICK));
      if (waited >= least && isQuiet()) {
        // Frameworks put work off to the next frame, and to tasks that no timer shows.
        await new Promise((resolve) => nextFrame(resolve));
        await postTask(() => {}, { priority: "background" });
        if (isQuiet()) return { is_quiet: true, waited };
      }
    } while (waited < ROUND);
    return { is_quiet: false, waited };
  }

  // Copies what is shown: shadow roots in place of their hosts' children, and slots filled.
  function flatten(node, inert) {
    const copy = inert.importNode(node, false);
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    for (const child of assigned.length ? assigned : (shadowOf(node) ?? node).childNodes) {
      if (child.localName !== "noscript") copy.appendChild(flatten(child, inert));
    }
    return copy;
  }

  // Docsify names a heading of a page as "#/page?id=heading".
  const withoutHeading = (url) => (window.$docsify ? url.replace(/(#.*)\?id=[^&]*$/, "$1") : url);

  // A page that is only Swagger UI shows its one spec folded up, so the spec is read in its place.
  function specOfViewer() {
    const viewer = document.querySelector(".swagger-ui");
    if (!viewer || !window.ui?.specSelectors || window.ui.getConfigs().urls) return "";
    const spec = window.ui.specSelectors.specJson().toJS();
    const isAlone = document.body.innerText.length - viewer.innerText.length < 300;
    return isAlone && spec.paths ? JSON.stringify(spec) : "";
  }

  function snapshot(maxLength) {
    const inert = document.implementation.createHTMLDocument();
    const root = flatten(document.documentElement, inert);
    const base = inert.createElement("base"); // Scripts may have changed the page's address.
    base.setAttribute("href", document.baseURI);
    root.querySelector("head")?.prepend(base);
    // Swagger UI's "#/pets/list" is a part of the one page, too.
    const routes = [...root.querySelectorAll('a[href*="#"]:not([rel~=nofollow i], .swagger-ui a)')]
      .map((link) => URL.parse(link.getAttribute("href"), document.baseURI)?.href ?? "")
      .filter((url) => /^https?:[^#]*#!?\//.test(url));
    return {
      html: `<!doctype html>${root.outerHTML}`.slice(0, maxLength + 1).toWellFormed(),
      spec: specOfViewer().slice(0, maxLength + 1),
      url: withoutHeading(location.href),
      routes: [...new Set(routes.map(withoutHeading))],
      may_change: hasWorker || timers.size > 0,
    };
  }

  Object.defineProperty(window, "__quaero", { value: Object.freeze({ settle, snapshot }) });
})();
