// Building the page. Strings only ever become text nodes.

/** @typedef {"good" | "busy" | "warn" | "bad" | "plain"} Tone */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} [attributes]
 * @param {(Node | string)[]} children
 */
function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Spells out direction controls, which could disguise a value. @param {string} text */
function visible(text) {
  return text.replace(
    /\p{Bidi_Control}/gu,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Text from the chain, which must not reorder its neighbours. @param {string} text */
function isolated(text) {
  return el("bdi", {}, visible(text));
}

/**
 * Leaves equal text alone, so that selections survive and screen readers do not repeat it.
 * @param {HTMLElement} element @param {string} text
 */
function setText(element, text) {
  const shown = visible(text);
  if (element.textContent !== shown) element.textContent = shown;
}

/** Sets the text of an element that hides when it has none. @param {HTMLElement} element @param {string} text */
function setNote(element, text) {
  setText(element, text);
  element.hidden = !text;
}

/** @param {HTMLElement} badge @param {string} text @param {Tone} tone */
function setBadge(badge, text, tone) {
  setText(badge, text);
  badge.dataset.tone = tone;
}

/** @param {string} title @param {string} about */
function heading(title, about) {
  return el("div", { class: "heading" }, el("h1", {}, title), el("p", { class: "muted" }, about));
}
