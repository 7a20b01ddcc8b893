// Building the page. Strings only ever become text nodes.

import { capitalised, groupCounts } from "./format.js";

/** @import { Tone } from "./types.js" */

/** What each element was last filled from. @type {WeakMap<Element, string>} */
const sources = new WeakMap();

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} [attributes]
 * @param {(Node | string)[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @param {string} label @param {() => void} onClick @param {Record<string, string>} [attributes] */
export function button(label, onClick, attributes = {}) {
  const element = el("button", { type: "button", ...attributes }, label);
  element.onclick = onClick;
  return element;
}

/**
 * Spells out the characters that could disguise a value.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(
    /(?![\n\t])[\p{Bidi_Control}\p{Cc}\u200b\u2060\ufeff]/gu,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/**
 * Text from the chain, which must not reorder its neighbours.
 * @param {string} text
 */
export function isolated(text) {
  return el("bdi", {}, visible(text));
}

/**
 * A message of the server's as a sentence, with what it has in backticks as code.
 * @param {string} message
 */
export function prose(message) {
  const sentence = /[.?!]$/.test(message) ? message : `${message}.`;
  const parts = visible(capitalised(sentence)).split(/`([^`]*)`/);
  return parts.map((part, position) => (position % 2 ? el("code", {}, part) : groupCounts(part)));
}

/**
 * Fills `element` unless `source` is the same as last time, so that selections and the focus survive a poll.
 * @param {Element} element
 * @param {unknown} source
 * @param {() => (Node | string)[]} build
 * @returns {boolean} Whether it has changed.
 */
export function fillFrom(element, source, build) {
  const text = JSON.stringify([source]);
  if (sources.get(element) === text) return false;
  sources.set(element, text);
  element.replaceChildren(...build());
  return true;
}

/** @param {HTMLElement} element @param {string} text */
export function setText(element, text) {
  fillFrom(element, text, () => [visible(text)]);
}

/**
 * Shows a message in an element that hides when there is none.
 * @param {HTMLElement} element
 * @param {string} message
 */
export function setMessage(element, message) {
  fillFrom(element, message, () => (message ? prose(message) : []));
  element.hidden = !message;
}

/** @param {HTMLElement} badge @param {{words: string, tone: Tone}} state */
export function setBadge(badge, { words, tone }) {
  setText(badge, capitalised(words));
  badge.dataset.tone = tone;
}

/** @param {string} title @param {string} about */
export function heading(title, about) {
  return el("div", { class: "heading" }, el("h1", {}, isolated(title)), el("p", { class: "muted" }, ...prose(about)));
}

/**
 * Makes `children` those of `parent`. One that is in its place already is not touched, and so keeps the focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, position) => {
    if (parent.children[position] !== child) parent.insertBefore(child, parent.children[position] ?? null);
  });
}

/** @param {string} label What is copied, for a screen reader. @param {() => string} text */
export function copyButton(label, text) {
  const copy = button(
    "Copy",
    async () => {
      copy.textContent = (await copyText(text())) ? "Copied" : "Not allowed";
      setTimeout(() => (copy.textContent = "Copy"), 1500);
    },
    { "aria-label": `Copy ${label}`, class: "small" },
  );
  return copy;
}

/** @param {string} text @returns {Promise<boolean>} */
async function copyText(text) {
  if (isSecureContext)
    return navigator.clipboard.writeText(text).then(
      () => true,
      () => false,
    );
  // A page on plain HTTP has no `navigator.clipboard`, unless it is on loopback.
  /** @param {ClipboardEvent} event */
  const fill = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const hasCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return hasCopied;
}
