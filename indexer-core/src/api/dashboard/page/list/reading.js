// Whether someone is reading a grid, in which case its rows must not move.

import { isPanelOpen } from "../shell/panel.js";

/** @import { Grid } from "./grid.js" */

export class Reading {
  /** @param {Grid} grid */
  constructor(grid) {
    this.grid = grid;
    this.hasPointer = false;
    /** A finger does not hover, so one touch counts until the reader says otherwise. */
    this.wasTouched = false;
    /** How far the page was scrolled when the reader last asked for current rows. */
    this.acceptedScroll = 0;
    grid.body.onpointerenter = () => (this.hasPointer = true);
    grid.body.onpointerleave = () => (this.hasPointer = false);
    grid.body.onpointerdown = ({ pointerType }) => (this.wasTouched ||= pointerType === "touch");
  }

  isUnderWay() {
    const { body, element } = this.grid;
    if (body.rows.length === 0) return false;
    const selection = getSelection();
    const hasSelection = Boolean(selection && !selection.isCollapsed && body.contains(selection.anchorNode));
    const isScrolled = element.scrollTop > 0 || scrollY > this.acceptedScroll;
    const hasKeyboard = Boolean(body.querySelector(":focus-visible"));
    return this.hasPointer || this.wasTouched || hasKeyboard || hasSelection || isScrolled || isPanelOpen();
  }

  /** Goes back to the top of the rows. */
  end() {
    this.wasTouched = false;
    getSelection()?.removeAllRanges();
    this.grid.element.scrollTop = 0;
    if (this.grid.element.getBoundingClientRect().top < 0) this.grid.element.parentElement?.scrollIntoView();
    this.acceptedScroll = scrollY;
  }
}
