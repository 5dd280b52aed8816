// Local times, keyboard shortcuts and news of changes. Every page and form also works without this file.

const POLL_MILLISECONDS = 5000;
const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const wants = (preference) => preference in document.documentElement.dataset;
const hasDraft = () => Boolean(one("#note")?.value);

function localizeTimes(root) {
  for (const element of all("time[datetime]", root)) {
    const time = new Date(element.dateTime);
    const year = time.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    element.title = time.toLocaleString(undefined, { dateStyle: "full", timeStyle: "long" });
    if ("relative" in element.dataset) continue;
    element.textContent = time.toLocaleString(undefined, {
      year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit",
    });
  }
}

// Keyboard

function moveBy(step) {
  const stops = all("[data-stop]");
  const here = stops.findIndex((stop) => stop.contains(document.activeElement));
  stops[here < 0 ? 0 : here + step]?.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || one("dialog[open]")) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape" && !event.isComposing) event.target.blur();
    return;
  }
  const step = { j: 1, k: -1 }[event.key];
  const key = CSS.escape(event.key);
  // A key never gives a verdict by itself: it moves to the button, and Enter presses that.
  const target = all(`[data-press="${key}"], [data-focus="${key}"]`).find((each) => each.offsetParent);
  if (!step && !target) return;
  event.preventDefault();
  if (step) moveBy(step);
  else if (target.dataset.focus) target.focus();
  else if (!event.repeat) target.click();
}

function toggleText() {
  const texts = all("details.text");
  const open = texts.some((text) => !text.open);
  for (const text of texts) text.open = open;
}

// News

function tell(sentence, { urgent = false, canShow = true } = {}) {
  const news = one("#news");
  news.hidden = !sentence;
  news.classList.toggle("acute", urgent);
  news.classList.toggle("caution", !urgent);
  one("button", news).hidden = !canShow;
  // A screen reader would read out the same sentence each time it was set.
  if (one("span", news).textContent !== sentence) one("span", news).textContent = sentence;
}

function poll(address, use) {
  let answeredAt = new Date();
  async function ask() {
    try {
      const headers = { "X-Requested-With": "fetch" };
      const response = await fetch(address, { headers, signal: AbortSignal.timeout(20000) });
      if ([401, 404].includes(response.status)) {
        // The session has ended or the user was erased, so the page must not stay on the screen.
        if (!hasDraft()) return location.replace(location.pathname + location.search);
        return tell("This page is no longer open to you. Copy your note, then reload.", { canShow: false });
      }
      if (!response.ok) throw new Error(response.statusText);
      await use(response);
      answeredAt = new Date();
    } catch {
      const since = answeredAt.toLocaleTimeString(undefined, { timeStyle: "short" });
      tell(`Not updated since ${since}: the desk does not answer. Trying again.`, { canShow: false });
    }
    setTimeout(ask, POLL_MILLISECONDS);
  }
  setTimeout(ask, POLL_MILLISECONDS);
}

// The queue

function followQueue(queue) {
  const ids = (root, rows) => all(rows, root).map((row) => row.id);
  const outline = (root) => all("tr, nav a", root).map((part) => part.id + part.className).join();
  let latest;

  function show() {
    const focused = queue.contains(document.activeElement) && document.activeElement.closest("tr");
    queue.replaceChildren(...latest.childNodes);
    if (focused) (document.getElementById(focused.id) ?? queue).querySelector("a")?.focus();
    tell("");
  }

  function isInUse() {
    const mayTap = matchMedia("(hover: none)").matches;
    const hasFocus = document.hasFocus() && queue.matches(":focus-within");
    return !document.hidden && one("tbody tr", queue) && (mayTap || hasFocus || queue.matches(":hover"));
  }

  // Only what differs is replaced, and never a link, so that focus and a screen reader keep their place.
  function updateInPlace() {
    for (const row of all("tbody tr", latest)) {
      const shown = document.getElementById(row.id);
      if (!shown) continue;
      const parts = all("th .hint, td", row);
      all("th .hint, td", shown).forEach((part, at) => {
        if (!part.isEqualNode(parts[at])) part.replaceWith(parts[at].cloneNode(true));
      });
    }
  }

  one("#news button").addEventListener("click", show);
  poll(location.href, async (response) => {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    localizeTimes(page);
    document.title = page.title;
    one("#summary").replaceWith(one("#summary", page));
    latest = one("#queue", page);
    const hasChanged = outline(latest) !== outline(queue);
    if (hasChanged && wants("refresh") && !isInUse()) return show();

    const added = (rows) => ids(latest, rows).filter((id) => !ids(queue, rows).includes(id)).length;
    const [acute, fresh] = [added("tr.acute"), added("tbody tr")];
    const count = (number, kind) => `${number} new ${kind}${number === 1 ? "" : "s"}.`;
    if (acute) tell(count(acute, "acute case"), { urgent: true });
    else if (fresh) tell(count(fresh, "case"));
    else tell(hasChanged ? "The queue has changed." : "");
    updateInPlace();
  });
}

localizeTimes(document);
for (const element of all("[data-needs-script]")) element.hidden = false;
if (wants("shortcuts")) document.addEventListener("keydown", onKey);
let isSubmitting = false;
one("#decide")?.addEventListener("submit", (event) => {
  // A double click would send the decision twice, and the second would be refused as stale.
  if (isSubmitting) event.preventDefault();
  isSubmitting = true;
  setTimeout(() => (isSubmitting = false), 2000);
});
addEventListener("beforeunload", (event) => hasDraft() && !isSubmitting && event.preventDefault());
one("#show-keys")?.addEventListener("click", () => one("#keys").showModal());
one("#toggle-text")?.addEventListener("click", toggleText);
if (one("#queue[data-live]")) followQueue(one("#queue"));
if (one("[data-news]")) {
  poll(one("[data-news]").dataset.news, async (response) => {
    const { sentence, urgent } = await response.json();
    tell(sentence, { urgent });
  });
}
