// What every form in the dashboard and the admin gets: it is sent once, only on purpose, and
// what was typed into it is kept until it has been saved.

let sentAt = -Infinity;

// The second half of a double click may even land on the page that the first half led to.
document.addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("button, [type=submit]");
    if (button && event.detail > 1) event.preventDefault();
  },
  { capture: true },
);

// Enter in a field presses the form's first button, which in a list acts on the ticked rows.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("[type=checkbox]")) event.preventDefault();
});

// On the window, so that it comes after a confirmation has had its say.
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.getAttribute("method") !== "post") return;
  if (event.timeStamp - sentAt < 3000) event.preventDefault();
  else sentAt = event.timeStamp;
});
addEventListener("pageshow", () => (sentAt = -Infinity));

// A form that includes dashboard/_unsaved.html has its changed fields kept in this tab's storage.

const notice = document.getElementById("unsaved");
const form = notice?.closest("form");
const address = form?.getAttribute("action") || location.pathname;
const key = `unsaved ${address}`;
const valueOf = (field) => (field.type === "checkbox" ? field.checked : field.value);
// Not its present value, which the browser fills in by itself after Back.
function defaultOf(field) {
  if (field.type === "checkbox") return field.defaultChecked;
  return field.options ? field.querySelector("[selected]")?.value : field.defaultValue;
}
const isKept = (field) => field?.matches?.("[name]:not([type=password], [type=file])");
const read = () => JSON.parse(sessionStorage.getItem(key)) ?? {};
let isExpected = false;

const hasUnsaved = () => Boolean(form && sessionStorage.getItem(key));

function keep(names) {
  const fields = [...names, ...notice.dataset.with.split(" ")].map((name) => form.elements[name]);
  const values = fields.filter(isKept).map((field) => [field.name, valueOf(field)]);
  if (!values.length) return;
  sessionStorage.setItem(key, JSON.stringify(Object.fromEntries(values)));
  form.dataset.unsaved = "";
}

function restore() {
  const edited = [];
  for (const [name, value] of Object.entries(read())) {
    const field = form.elements[name];
    if (!isKept(field) || defaultOf(field) === value) continue;
    if (field.options && ![...field.options].some((option) => option.value === value)) continue;
    field[field.type === "checkbox" ? "checked" : "value"] = value;
    if (field.type !== "hidden") edited.push(field);
  }
  if (!edited.length) return sessionStorage.removeItem(key);
  notice.hidden = false;
  for (const field of edited) {
    field.closest("details")?.setAttribute("open", "");
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

// A form was saved if the page that came next neither refused it nor asked for a sign-in.
function forgetSaved() {
  const refusals = ".solo, .login, #refusal, #messages .error, .messagelist .error";
  const wentBack = performance.getEntriesByType("navigation")[0].type === "back_forward";
  const sent = sessionStorage.getItem("sent");
  const cameBack = sent === key && notice?.hasAttribute("data-posted");
  if (!document.querySelector(refusals) && !wentBack && !cameBack) sessionStorage.removeItem(sent);
  sessionStorage.removeItem("sent");
}

forgetSaved();
document.querySelector("[aria-invalid=true]")?.focus();

if (notice?.hasAttribute("data-posted")) {
  keep(Object.keys(read()));
  history.replaceState(null, "", address); // Or Reload would send the form again.
} else if (form) {
  addEventListener("load", restore); // By then htmx listens for the fields' input.
}

form?.addEventListener("input", ({ target }) => {
  isExpected = false;
  keep([...Object.keys(read()), target.name]);
});

addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  isExpected = true;
  if (event.target === form) sessionStorage.setItem("sent", key);
  if (event.target.getAttribute("action") === "/signout") sessionStorage.clear();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-discard]")) sessionStorage.removeItem(key);
  if (target.closest("a[href]")) isExpected = true;
});

// live.js is about to reload the page, which then asks for a sign-in.
document.addEventListener("signedout", () => (isExpected = true));

// The storage goes with the tab, so ask before what may be its closing.
addEventListener("beforeunload", (event) => {
  if (hasUnsaved() && !isExpected) event.preventDefault();
});
