// Small conveniences for every page. Each form also works without them.

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !window.confirm(question)) event.preventDefault();
});

// Back may fetch a page anew and refill its forms. They keep their keys, so that the server knows one that it has had.
const formKeys = [...document.querySelectorAll('[name="form_key"]')];
if (performance.getEntriesByType("navigation")[0]?.type === "back_forward" && history.state?.formKey) {
  for (const field of formKeys) field.value = history.state.formKey;
}
document.addEventListener("submit", ({ target }) => {
  const formKey = target.querySelector('[name="form_key"]')?.value;
  if (formKey) history.replaceState({ ...history.state, formKey }, "");
});

// Empty filters stay out of the address, so that it is short enough to share.
for (const form of document.querySelectorAll("[data-filters]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}

// On a phone, filters that are not in use would fill the first screen.
if (matchMedia("(max-width: 700px)").matches) {
  for (const filters of document.querySelectorAll(".filtering[data-unused]")) filters.open = false;
}

for (const button of document.querySelectorAll("[data-add-row]")) {
  button.addEventListener("click", () => {
    const rows = document.querySelector(`[data-rows="${button.dataset.addRow}"]`);
    const total = rows.querySelector('[name$="-TOTAL_FORMS"]');
    const body = rows.querySelector("[data-rows-body]");
    body.insertAdjacentHTML("beforeend", rows.querySelector("template").innerHTML.replaceAll("__prefix__", total.value));
    total.value = Number(total.value) + 1;
    body.lastElementChild.querySelector("input, select").focus();
  });
}

const menu = document.querySelector(".menu");
document.addEventListener("click", ({ target }) => {
  if (menu && !menu.contains(target)) menu.open = false;
});
menu?.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    // A stray % stands for itself.
    return text;
  }
}

const target = location.hash && document.getElementById(decoded(location.hash.slice(1)));
const folded = target && target.closest("details:not([open])");
if (folded) {
  folded.open = true;
  target.scrollIntoView();
}

// A refused form may be far down the page, as on a narrow screen.
const refusal = document.querySelector('form :is([role="alert"], .errorlist)');
if (refusal?.getBoundingClientRect().bottom > innerHeight) refusal.scrollIntoView({ block: "center" });

for (const all of document.querySelectorAll("[data-tick-all]")) {
  all.addEventListener("change", () => {
    for (const box of all.closest("[data-ticks]").querySelectorAll('[name="chosen"]')) box.checked = all.checked;
  });
}
