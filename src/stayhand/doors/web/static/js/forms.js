// Reading a dialog's form as the body of a call.

function valueOf(field, form) {
  if ("json" in field.dataset) return JSON.parse(field.value);
  if (field.dataset.split) return field.value.split(field.dataset.split).map((each) => each.trim()).filter(Boolean);
  if ("list" in field.dataset) return new FormData(form).getAll(field.name);
  if (field.value === "") return field.dataset.empty === undefined ? "" : JSON.parse(field.dataset.empty);
  return { number: field.valueAsNumber, checkbox: field.checked }[field.type] ?? field.value;
}

/** Every named field, whether or not it is filled in. */
export function read(form) {
  const fields = [...form.elements].filter((each) => each.name && (each.type !== "radio" || each.checked));
  return Object.fromEntries(fields.map((each) => [each.name, valueOf(each, form)]));
}

/** What to send: the fields that differ from `before`, so that an edit leaves the others alone, or else those filled in. */
export function given(form, before) {
  const isGiven = ([name, value]) => (before ? JSON.stringify(value) !== JSON.stringify(before[name]) : value !== "");
  return Object.fromEntries(Object.entries(read(form)).filter(isGiven));
}

// A search box narrows the list of choices that follows it.
document.addEventListener("input", ({ target }) => {
  if (!target.matches(".picker > input")) return;
  for (const choice of target.parentElement.querySelectorAll("label")) {
    choice.hidden = !choice.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  }
});
