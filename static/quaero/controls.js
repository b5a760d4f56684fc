// Small comforts: confirmations, menus, "select all" and keyboard shortcuts.

const dialog = document.getElementById("confirm");
let confirmed = null;

function questionFor({ form, dataset, textContent }) {
  const ticked = [...form.elements].filter((box) => box.name === "id" && box.checked);
  if (dataset.confirm) return dataset.confirm.replace("{n}", ticked.length);
  const edited = document.querySelector("form[data-unsaved]");
  if (!edited || edited === form || form.getAttribute("method") !== "post") return "";
  if (form.getAttribute("action") === "/signout") return "Sign out, and lose your unsaved changes?";
  return `“${textContent}” does not use your unsaved changes. They stay in the form. Go on?`;
}

document.addEventListener("submit", (event) => {
  const button = event.submitter;
  const question = button && button !== confirmed && questionFor(button);
  if (!question) return;
  event.preventDefault();
  dialog.querySelector("p").textContent = question;
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (dialog.returnValue !== "yes") return;
    confirmed = button;
    button.form.requestSubmit(button);
    confirmed = null;
  };
  dialog.showModal();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-select-all]")) {
    for (const box of target.form.querySelectorAll("[name=id]")) box.checked = target.checked;
  }
  if (target.matches("[data-submit]")) target.form.requestSubmit();
});

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu.contains(except)) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}

document.addEventListener("click", ({ target }) => target.closest("dialog") || closeMenus(target));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !dialog.open) closeMenus(null);
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  const search = document.querySelector("[type=search]");
  if (search) search.focus();
  else location.assign("/documents/");
});
