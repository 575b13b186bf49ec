// <button data-copy="ID"> copies the text of that element.
import { element } from "./dom.js";

async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page served over plain HTTP has no clipboard API.
  const field = element("textarea", { class: "visually-hidden" }, text);
  const focused = document.activeElement;
  focused.after(field);
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  focused.focus();
  if (!copied) throw new Error("The browser refused to copy.");
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const label = (button.dataset.label ??= button.textContent);
  const text = document.getElementById(button.dataset.copy).textContent;
  button.textContent = await copy(text).then(
    () => "Copied",
    () => "Cannot copy",
  );
  setTimeout(() => (button.textContent = label), 1500);
});
