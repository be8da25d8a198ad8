// Every node is made here, from strings that only ever become text or attribute values.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {string | number | boolean | undefined | (() => void)} Attribute */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, Attribute>} [attributes] a function is the click handler
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.onclick = value;
    else if (value !== undefined && value !== false) setAttribute(element, name, String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * The content security policy forbids the `style` attribute, and allows the style object.
 * @param {HTMLElement} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const formById = (id) => /** @type {HTMLFormElement} */ (byId(id));

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export const field = (form, name) =>
  /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/**
 * Submits one at a time, so that a double click sends one request.
 * @param {HTMLFormElement} form
 * @param {() => unknown} submit
 */
export function onSubmit(form, submit) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      await submit();
    } finally {
      form.ariaBusy = null;
    }
  };
}

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {Record<string, Attribute>} [attributes]
 */
export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, label);

/**
 * Each cell carries its column's name, for screens too narrow for a row of headings.
 * @param {string[]} columns
 * @param {HTMLTableRowElement[]} rows
 */
export function table(columns, rows) {
  for (const { cells } of rows) {
    for (const cell of cells) cell.dataset.label = columns[cell.cellIndex];
  }
  const heads = columns.map((column) => h("th", { scope: "col" }, column));
  return h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows));
}

/**
 * @param {string | number} key identifies the row from one `render` to the next
 * @param {(Child | Child[])[]} cells
 */
export function row(key, ...cells) {
  const columns = cells.map((cell) => h("td", {}, cell));
  return h("tr", { "data-key": key }, columns);
}

/** @param {Node} node */
const identityOf = (node) =>
  `${node.nodeName} ${(node instanceof HTMLElement && node.dataset.key) || ""}`;

/**
 * Makes `parent` hold `children`, keeping the nodes it already has where it can, so that focus,
 * selection and scroll position outlive a refresh.
 * @param {HTMLElement} parent
 * @param {(Child | Child[])[]} children
 */
export function render(parent, ...children) {
  reconcile(parent, h("div", {}, ...children));
}

/**
 * @param {Node} parent
 * @param {Node} model
 */
function reconcile(parent, model) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), identityOf);
  const nodes = [...model.childNodes].map((wanted) => {
    const kept = spare.get(identityOf(wanted))?.pop();
    if (kept) update(kept, wanted);
    return kept ?? wanted;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Node} node
 * @param {Node} model
 */
function update(node, model) {
  if (node instanceof HTMLElement && model instanceof HTMLElement) {
    for (const name of node.getAttributeNames()) {
      if (!model.hasAttribute(name)) node.removeAttribute(name);
    }
    for (const { name, value } of model.attributes) {
      if (node.getAttribute(name) !== value) setAttribute(node, name, value);
    }
    node.onclick = model.onclick;
    reconcile(node, model);
  } else if (node.nodeValue !== model.nodeValue) {
    node.nodeValue = model.nodeValue;
  }
}
