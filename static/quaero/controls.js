// Small comforts: confirmations, menus, "select all" and keyboard shortcuts.

const dialog = document.getElementById("confirm");
let confirmed = null;

document.addEventListener("submit", (event) => {
  const button = event.submitter;
  if (!button?.dataset.confirm || button === confirmed) return;
  event.preventDefault();
  const ticked = [...event.target.elements].filter((box) => box.name === "id" && box.checked);
  dialog.querySelector("p").textContent = button.dataset.confirm.replace("{n}", ticked.length);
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
