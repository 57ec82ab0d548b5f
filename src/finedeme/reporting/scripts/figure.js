// A figure that fits its place, answers a mouse or a finger, zooms, and can be saved.
// It never takes the wheel or a swipe: those always scroll the page.

import { FONT, INK, action, byId, contains, html, svg } from "finedeme/scripts/dom.js";
import { clamp } from "finedeme/scripts/numbers.js";
import { savePng, saveSvg } from "finedeme/scripts/save.js";
import { hideTooltip, showTooltip } from "finedeme/scripts/tooltip.js";

/** @import { Box, Child } from "finedeme/scripts/dom.js" */
/** @typedef {{left: number, right: number, top: number, bottom: number}} View as shares of the whole */
/** @typedef {{words: string, pick?: () => void}} Hit */
/**
 * @typedef {object} Drawing
 * @property {number} height
 * @property {number} [width] if it is less than was offered
 * @property {(Child | Child[])[]} marks any of which may carry a tooltip in `data-tip`
 * @property {Box} [area] the part that zooms
 * @property {(x: number, y: number) => Hit | null} [probe] what lies at a point of the area
 */

/** @type {View} */
const WHOLE = { left: 0, right: 1, top: 0, bottom: 1 };
const LEAST_DRAG = 6;

/** A stretch of this length about a middle, kept inside 0 to 1. @param {number} middle @param {number} length */
function around(middle, length) {
  const span = clamp(length, 1e-5, 1);
  const start = clamp(middle - span / 2, 0, 1 - span);
  return [start, start + span];
}

export class Figure {
  view = WHOLE;
  /** @type {Drawing | null} */
  #drawing = null;
  /** @type {[number, number] | null} the last place tapped, about which the buttons zoom */
  #focus = null;
  #width = 0;
  #dragged = false;
  #canvas = html("div", { class: "canvas" });
  #picture = svg("svg");
  #zoomOut = action("−", () => this.#zoomBy(2), { "aria-label": "Zoom out" });
  #reset = action("Reset", () => this.show(WHOLE));

  /**
   * Draws into the element `figure-NAME`.
   * @param {string} name
   * @param {string} title for screen readers
   * @param {(width: number, view: View) => Drawing} paint
   * @param {{zoom?: "free" | "even", tools?: Node[]}} options "even" keeps the proportions
   */
  constructor(name, title, paint, { zoom, tools = [] } = {}) {
    this.title = title;
    this.paint = paint;
    this.zoom = zoom;
    const zoomIn = action("+", () => this.#zoomBy(0.5), { "aria-label": "Zoom in" });
    const buttons = html(
      "div",
      { class: "actions" },
      zoom && [zoomIn, this.#zoomOut, this.#reset],
      tools,
      html("span", { class: "gap" }),
      action("SVG", () => saveSvg(name, this.#picture), { "aria-label": "Save as SVG" }),
      action("PNG", () => savePng(name, this.#picture), { "aria-label": "Save as PNG" }),
    );
    byId(`figure-${name}`).append(this.#canvas, buttons);
    this.#listen();
    this.draw();
    new ResizeObserver(() =>
      requestAnimationFrame(() => this.#canvas.clientWidth !== this.#width && this.draw()),
    ).observe(this.#canvas);
  }

  draw() {
    this.#width = this.#canvas.clientWidth;
    if (!this.#width) return; // hidden: it is drawn when it is shown
    this.#drawing = this.paint(this.#width, this.view);
    const { height, marks, width = this.#width } = this.#drawing;
    const frame = { width, height, viewBox: `0 0 ${width} ${height}`, "aria-label": this.title };
    const style = { "font-family": FONT, "font-size": 12, fill: INK, role: "img" };
    const paper = svg("rect", { width, height, fill: "#fff" });
    this.#picture = svg("svg", { ...frame, ...style }, paper, ...marks);
    this.#canvas.replaceChildren(this.#picture);
    const { left, right, top, bottom } = this.view;
    this.#zoomOut.disabled = this.#reset.disabled = right - left >= 1 && bottom - top >= 1;
  }

  /** @param {View} view */
  show({ left, right, top, bottom }) {
    let [across, down] = [right - left, bottom - top];
    if (this.zoom === "even") across = down = Math.max(across, down);
    [left, right] = around((left + right) / 2, across);
    [top, bottom] = around((top + bottom) / 2, down);
    this.view = { left, right, top, bottom };
    if (across >= 1 && down >= 1) this.#focus = null;
    this.draw();
  }

  /** @param {number} factor */
  #zoomBy(factor) {
    const { left, right, top, bottom } = this.view;
    const [x, y] = this.#focus ?? [(left + right) / 2, (top + bottom) / 2];
    const [across, down] = [(factor * (right - left)) / 2, (factor * (bottom - top)) / 2];
    this.show({ left: x - across, right: x + across, top: y - down, bottom: y + down });
  }

  /** In the drawing's own units. @param {MouseEvent} event @returns {[number, number]} */
  #point(event) {
    const box = this.#picture.getBoundingClientRect();
    const scale = Number(this.#picture.getAttribute("width")) / box.width;
    return [(event.clientX - box.left) * scale, (event.clientY - box.top) * scale];
  }

  /** As shares of the whole. @param {[number, number]} point @param {Box} area @returns {[number, number]} */
  #share([x, y], area) {
    const { left, right, top, bottom } = this.view;
    return [
      left + (right - left) * clamp((x - area.x) / area.width, 0, 1),
      top + (bottom - top) * clamp((y - area.y) / area.height, 0, 1),
    ];
  }

  /** The area, if the pointer is in it. @param {MouseEvent} event */
  #areaUnder(event) {
    const area = this.#drawing?.area;
    return area && contains(area, ...this.#point(event)) ? area : null;
  }

  /** Shows what is under the pointer, and returns it. @param {MouseEvent} event */
  #tell(event) {
    const words = /** @type {Element} */ (event.target)
      .closest("[data-tip]")
      ?.getAttribute("data-tip");
    const probe = this.#areaUnder(event) && this.#drawing?.probe;
    /** @type {Hit | null | undefined} */
    const hit = words ? { words } : probe?.(...this.#point(event));
    if (hit) showTooltip(hit.words, event);
    else hideTooltip();
    return hit;
  }

  #listen() {
    const canvas = this.#canvas;
    canvas.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" && !event.buttons) this.#tell(event);
    });
    canvas.addEventListener("pointerleave", (event) => {
      if (event.pointerType === "mouse") hideTooltip();
    });
    canvas.addEventListener("click", (event) => {
      if (this.#dragged) return;
      const area = this.#areaUnder(event);
      if (area) this.#focus = this.#share(this.#point(event), area);
      this.#tell(event)?.pick?.();
    });
    canvas.addEventListener("pointerdown", (event) => {
      this.#dragged = false;
      const area =
        this.zoom && event.pointerType === "mouse" && !event.button && this.#areaUnder(event);
      if (area) this.#drag(this.#point(event), area);
    });
  }

  /** Follows the mouse with a box, and zooms to it. @param {[number, number]} start @param {Box} area */
  #drag(start, area) {
    const box = svg("path", { fill: "#fff5", stroke: INK, "pointer-events": "none" });
    const until = new AbortController();
    /** @param {PointerEvent} event */
    const follow = (event) => {
      const end = this.#point(event);
      this.#dragged = end.every((value, axis) => Math.abs(value - start[axis]) > LEAST_DRAG);
      box.setAttribute("d", `M${start}H${end[0]}V${end[1]}H${start[0]}Z`);
      this.#picture.append(box);
    };
    /** @param {PointerEvent} event */
    const finish = (event) => {
      until.abort();
      box.remove();
      if (!this.#dragged) return;
      const corners = [this.#share(start, area), this.#share(this.#point(event), area)];
      const [[left, right], [top, bottom]] = [0, 1].map((axis) =>
        corners.map((corner) => corner[axis]).sort((a, b) => a - b),
      );
      this.#focus = null;
      this.show({ left, right, top, bottom });
    };
    addEventListener("pointermove", follow, { signal: until.signal });
    addEventListener("pointerup", finish, { signal: until.signal });
  }
}
