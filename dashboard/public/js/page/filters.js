// A filter is a control that is named after a field of the route, in a form of the class `filters`.

import { onSubmit } from "./dom.js";
import { currentRoute, go } from "./route.js";

/** @import { Route } from "./route.js" */

/** @type {NodeListOf<HTMLFormElement>} */
const forms = document.querySelectorAll("form.filters");

/** @param {HTMLFormElement} form */
const controlsOf = (form) =>
  /** @type {(HTMLInputElement & {name: keyof Route})[]} */ ([...form.querySelectorAll("[name]")]);

/** Makes the controls say what the URL does. */
export function showFilters() {
  const route = currentRoute();
  for (const control of [...forms].flatMap(controlsOf)) control.value = route[control.name];
}

for (const form of forms) {
  const controls = controlsOf(form);
  const apply = () => go(Object.fromEntries(controls.map(({ name, value }) => [name, value])));
  onSubmit(form, apply);
  for (const control of controls) {
    // Esc and the browser's own clear button empty a field without submitting its form.
    control.oninput = () => (control.matches("select") || control.value === "") && apply();
  }
}
