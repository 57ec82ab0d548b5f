// A heat map under the tree: its image, its key, and what a cell says.

import { INK, RULE, SOFT, action, byId, clipped, html, svg, text } from "finedeme/scripts/dom.js";
import { Figure } from "finedeme/scripts/figure.js";
import { clamp, extent, range, show, ticks } from "finedeme/scripts/numbers.js";
import { Margins, Ruler } from "finedeme/scripts/result/margins.js";

/** @import { Box } from "finedeme/scripts/dom.js" */
/** @import { View } from "finedeme/scripts/figure.js" */
/** @import { State } from "finedeme/scripts/result/state.js" */
/** @import { HeatMap } from "finedeme/scripts/result/types.d.ts" */

const BLANK = 65535;
const KEY_HEIGHT = 46;

/**
 * Pixels as an image's address. A cell gets several, since some viewers blur them together.
 * @param {Uint32Array<ArrayBuffer>} pixels @param {number} columns @param {number} rows
 */
function picture(pixels, columns, rows) {
  const small = html("canvas", { width: columns, height: rows });
  small
    .getContext("2d")
    ?.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), columns), 0, 0);
  const [width, height] = [columns, rows].map((side) => side * Math.max(1, Math.floor(500 / side)));
  const large = html("canvas", { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (large.getContext("2d"));
  context.imageSmoothingEnabled = false;
  context.drawImage(small, 0, 0, width, height);
  return large.toDataURL();
}

/** What shows through a cell that has no value. @param {Box} area */
function hatching({ x, y, width, height }) {
  const lines = range(Math.ceil((width + height) / 6)).map(
    (i) => `M${x + 6 * i} ${y}l${-height} ${height}`,
  );
  return svg("path", { d: lines.join(""), stroke: RULE });
}

export class HeatMapFigure {
  #cached = { key: "", address: "" };

  /** @param {State} state @param {string} name @param {HeatMap} map */
  constructor(state, name, map) {
    this.state = state;
    this.map = map;
    this.colours = new Uint32Array(map.palette.buffer);
    this.ramp = picture(this.colours.slice(), 256, 1);
    this.low = map.low;
    this.high = map.high;
    this.toSelection = action("Zoom to selection", () => this.#zoomToSelection());
    this.figure = new Figure(name, map.title, (width, view) => this.#draw(width, view), {
      zoom: "free",
      tools: [this.toSelection],
    });
    byId(`figure-${name}`).append(this.#sliders());
  }

  draw() {
    this.figure.draw();
  }

  #sliders() {
    const { low, high } = this.map;
    /** @param {string} name @param {number} min @param {number} max */
    const slider = (name, min, max) =>
      html("input", { type: "range", name, min, max, step: 0.05, value: 0, autocomplete: "off" });
    const [light, dark] = [slider("lightest", -1, 1), slider("darkest", -3, 4)];
    const both = html(
      "p",
      { class: "choice" },
      html("label", {}, "Lightest", light),
      html("label", {}, "Darkest", dark),
    );
    both.addEventListener("input", () => {
      this.high = low + (high - low) * 2 ** dark.valueAsNumber;
      this.low = low + 0.95 * light.valueAsNumber * (Math.min(this.high, high) - low);
      this.draw();
    });
    return both;
  }

  #zoomToSelection() {
    const { columns, rows } = this.map;
    const chosen = new Ruler(this.state, columns, 0, 1, 0, 1).selected();
    const [first, last] = extent(range(columns.length).filter((place) => chosen[place]));
    const margin = Math.max(0.1 * (last - first), columns.kind === "samples" ? 5 : 1);
    const [left, right] = [(first - margin) / columns.length, (last + 1 + margin) / columns.length];
    const [top, bottom] = rows.kind === "donors" ? [0, 1] : [left, right];
    this.figure.show({ left, right, top, bottom });
  }

  /** @param {number} code */
  #value(code) {
    return (code + this.map.offset) * 10 ** this.map.exponent;
  }

  /** The blocks that are in view. @param {Ruler} rows @param {Ruler} columns */
  #image(rows, columns) {
    const { codes, shape, block } = this.map;
    const [[top, bottom], [left, right]] = [rows, columns].map(({ start, end }, axis) => [
      Math.floor(start / block[axis]),
      Math.ceil(end / block[axis]),
    ]);
    const key = String([top, bottom, left, right, this.low, this.high]);
    if (key !== this.#cached.key) {
      const [origin, step] = [this.#value(0) - this.low, 10 ** this.map.exponent];
      const scale = 256 / (this.high - this.low);
      const pixels = new Uint32Array((bottom - top) * (right - left));
      for (let row = top, next = 0; row < bottom; row++) {
        for (const code of codes.subarray(row * shape[1] + left, row * shape[1] + right)) {
          const shade = clamp(Math.floor((origin + code * step) * scale), 0, 255);
          pixels[next++] = code === BLANK ? 0 : this.colours[shade];
        }
      }
      this.#cached = { key, address: picture(pixels, right - left, bottom - top) };
    }
    const [x, y] = [columns.at(left * block[1]), rows.at(top * block[0])];
    const size = {
      width: columns.at(right * block[1]) - x,
      height: rows.at(bottom * block[0]) - y,
    };
    const style = { preserveAspectRatio: "none", style: "image-rendering: pixelated" };
    return svg("image", { x, y, ...size, ...style, href: this.#cached.address });
  }

  /** @param {number} x @param {number} width */
  #key(x, width) {
    const ramp = { x, y: 17, width, height: 9 };
    const style = { "font-size": 10, fill: SOFT, "text-anchor": "middle" };
    const marks = ticks(this.low, this.high, width / 60).map((value) => {
      const at = x + (width * (value - this.low)) / (this.high - this.low);
      return [svg("path", { d: `M${at} 26v3`, stroke: SOFT }), text(at, 35, show(value, 7), style)];
    });
    return [
      text(x, 7, this.map.title),
      svg("image", { ...ramp, href: this.ramp, preserveAspectRatio: "none" }),
      svg("rect", { ...ramp, fill: "none", stroke: SOFT, "stroke-width": 0.5 }),
      ...marks.flat(),
    ];
  }

  /** @param {number} row @param {number} column @param {Ruler} rows @param {Ruler} columns */
  #cell(row, column, rows, columns) {
    const { codes, shape, block, sampled, title, exponent, rowMeans } = this.map;
    const [r, c] = [Math.floor(row / block[0]), Math.floor(column / block[1])];
    const code = codes[r * shape[1] + c];
    const value = code === BLANK ? "none" : this.#value(code).toFixed(clamp(-exponent, 0, 20));
    const lines = [
      rows.describe(r * block[0], sampled ? 1 : block[0]),
      columns.describe(c * block[1], sampled ? 1 : block[1]),
      `${title}: ${value}`,
    ];
    if (rowMeans && code !== BLANK)
      lines.push(`Copied: ${show(this.#value(code) * rowMeans[row])}`);
    const pick = () => (rows.side.kind === "donors" ? columns.pick(column) : rows.pick(row));
    return { words: lines.join("\n"), pick };
  }

  /** @param {number} offered @param {View} view */
  #draw(offered, view) {
    const { map, state } = this;
    this.toSelection.hidden = !state.selection?.members.length;
    const margins = new Margins(state, map, offered);
    const side = Math.min(offered - margins.left - margins.right, 720);
    const across =
      map.columns.kind === "samples" ? side : clamp(30 * map.columns.length, 220, side);
    const down = map.rows.kind === "donors" ? clamp(26 * map.rows.length, 100, side) : across;
    /** @type {Box} */
    const area = { x: margins.left, y: KEY_HEIGHT + margins.top, width: across, height: down };
    const rows = new Ruler(state, map.rows, view.top, view.bottom, area.y, area.height);
    const columns = new Ruler(state, map.columns, view.left, view.right, area.x, area.width);
    const around = margins.draw(area, rows, columns);
    return {
      width: Math.min(offered, Math.max(margins.left + across + margins.right, 340)),
      height: around.bottom,
      area,
      marks: [
        this.#key(area.x + 6, Math.min(across, 260) - 6),
        clipped(
          area,
          hatching(area),
          this.#image(rows, columns),
          margins.over(area, rows, columns),
        ),
        svg("rect", { ...area, fill: "none", stroke: INK, "stroke-width": 0.6 }),
        around.marks,
      ],
      /** @param {number} x @param {number} y */
      probe: (x, y) => this.#cell(rows.placeAt(y), columns.placeAt(x), rows, columns),
    };
  }
}
