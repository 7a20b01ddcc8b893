// The text box of a query, with a list of suggestions at its caret.

import { el } from "../dom.js";
import { complete } from "./completion.js";

/** @import { Suggestion } from "./completion.js" */
/** @import { Schema } from "./schema.js" */

const MAX_SUGGESTIONS = 100;

export class Editor {
  /** @param {string} text */
  constructor(text) {
    /** Nothing is suggested until it is set. @type {Schema | null} */
    this.schema = null;
    /** @type {Suggestion[]} */
    this.suggestions = [];
    this.chosen = 0;
    this.prefix = "";
    this.box = el("textarea", {
      "aria-label": "Query",
      "aria-autocomplete": "list",
      "aria-controls": "suggestions",
      wrap: "off",
      spellcheck: "false",
      autocapitalize: "off",
    });
    this.box.value = text;
    this.list = el("ul", { id: "suggestions", role: "listbox", "aria-label": "Suggestions", hidden: "" });
    this.element = el("div", { class: "editor" }, this.box, this.list);

    this.box.oninput = () => this.suggest(false);
    this.box.onkeydown = (event) => this.handleKey(event);
    this.box.onblur = this.box.onclick = () => this.show([]);
    // A press on the list must not take the focus from the box.
    this.list.onmousedown = (event) => event.preventDefault();
  }

  text() {
    return this.box.value;
  }

  /** @param {boolean} isAskedFor Otherwise it suggests only once a name is begun, and until it is whole. */
  suggest(isAskedFor) {
    if (!this.schema) return;
    const { prefix, suggestions } = complete(this.schema, this.box.value.slice(0, this.box.selectionStart));
    const isWanted = isAskedFor || (prefix !== "" && !suggestions.some(({ name }) => name === prefix));
    this.prefix = prefix;
    this.show(isWanted ? suggestions.slice(0, MAX_SUGGESTIONS) : []);
  }

  /** @param {Suggestion[]} suggestions */
  show(suggestions) {
    this.suggestions = suggestions;
    this.list.hidden = suggestions.length === 0;
    const options = suggestions.map((suggestion, position) => {
      const option = el(
        "li",
        { id: `suggestion-${position}`, role: "option" },
        suggestion.name,
        " ",
        el("span", { class: "muted" }, suggestion.detail),
      );
      option.onclick = () => this.accept(suggestion);
      return option;
    });
    this.list.replaceChildren(...options);
    this.placeList();
    this.choose(0);
  }

  /** All characters of the box have one width and no line wraps, so the style sheet can work out the caret's place. */
  placeList() {
    const lines = this.box.value.slice(0, this.box.selectionStart).split("\n");
    const { style } = this.list;
    style.setProperty("--caret-line", String(lines.length));
    style.setProperty("--caret-column", String(lines[lines.length - 1].length - this.prefix.length));
    style.setProperty("--scroll-top", `${this.box.scrollTop}px`);
    style.setProperty("--scroll-left", `${this.box.scrollLeft}px`);
  }

  /** @param {number} position */
  choose(position) {
    const options = [...this.list.children];
    this.chosen = options.length ? (position + options.length) % options.length : 0;
    options.forEach((option, at) => (option.ariaSelected = String(at === this.chosen)));
    options[this.chosen]?.scrollIntoView({ block: "nearest" });
    this.box.setAttribute("aria-activedescendant", options[this.chosen]?.id ?? "");
  }

  /** @param {Suggestion} suggestion */
  accept({ name, suffix }) {
    const { selectionStart: caret } = this.box;
    this.box.setRangeText(name + suffix, caret - this.prefix.length, caret, "end");
    this.show([]);
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    if (event.ctrlKey && event.key === " ") {
      event.preventDefault();
      return this.suggest(true);
    }
    if (this.list.hidden) return;
    const accept = () => this.accept(this.suggestions[this.chosen]);
    const action = new Map([
      ["ArrowDown", () => this.choose(this.chosen + 1)],
      ["ArrowUp", () => this.choose(this.chosen - 1)],
      ["Enter", accept],
      ["Tab", accept],
      ["Escape", () => this.show([])],
    ]).get(event.key);
    if (!action || event.ctrlKey || event.metaKey) return this.show([]);
    event.preventDefault();
    action();
  }
}
