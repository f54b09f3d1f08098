// Reading a dialog's form as the body of a call.

async function fileOf(file) {
  try {
    return { name: file.name, text: new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()) };
  } catch {
    throw new Error(`${file.name} could not be read as text. Save it as UTF-8, and choose it again.`);
  }
}

function valueOf(field, form) {
  if (field.type === "file") return Promise.all([...field.files].map(fileOf));
  if ("clear" in field.dataset) return [];
  if ("json" in field.dataset) return JSON.parse(field.value);
  if (field.dataset.split) return field.value.split(field.dataset.split).map((each) => each.trim()).filter(Boolean);
  if ("list" in field.dataset) return new FormData(form).getAll(field.name);
  if (field.value === "") return field.dataset.empty === undefined ? "" : JSON.parse(field.dataset.empty);
  return { number: field.valueAsNumber, checkbox: field.checked }[field.type] ?? field.value;
}

/** Some fields have a value only once they are chosen. Files that are chosen go before a box that clears the list. */
function hasValue(field, form) {
  if (field.type === "file") return field.files.length > 0;
  if ("clear" in field.dataset) return field.checked && !form.querySelector(`[type=file][name=${field.name}]`)?.files.length;
  return field.type !== "radio" || field.checked;
}

/** Every named field, whether or not it is filled in. */
export async function read(form) {
  const fields = [...form.elements].filter((each) => each.name && hasValue(each, form));
  return Object.fromEntries(await Promise.all(fields.map(async (each) => [each.name, await valueOf(each, form)])));
}

/** What to send: the fields that differ from `before`, so that an edit leaves the others alone, or else those filled in. */
export async function given(form, before) {
  const isGiven = ([name, value]) => (before ? JSON.stringify(value) !== JSON.stringify(before[name]) : value !== "");
  return Object.fromEntries(Object.entries(await read(form)).filter(isGiven));
}

// A search box narrows the list of choices that follows it.
document.addEventListener("input", ({ target }) => {
  if (!target.matches(".picker > input")) return;
  for (const choice of target.parentElement.querySelectorAll("label")) {
    choice.hidden = !choice.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  }
});
