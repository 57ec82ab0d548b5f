// Axes, markers and keys, for figures of points and lines.

import { INK, RULE, SOFT, fit, svg, text, textWidth } from "finedeme/scripts/dom.js";
import { range, show, ticks } from "finedeme/scripts/numbers.js";

/** @import { Attributes, Box } from "finedeme/scripts/dom.js" */
/** @import { View } from "finedeme/scripts/figure.js" */
/** @typedef {{ends: [number, number], title?: string, label?: (value: number) => string, finest?: number}} Axis */
/** @typedef {{name: string, colour?: string, shape?: string, line?: Attributes, link?: Attributes}} Entry */

/** With a margin. @param {[number, number]} ends @returns {[number, number]} */
export function padded([low, high], share = 0.06) {
  const margin = (high - low) * share || Math.abs(low) * share || 1;
  return [low - margin, high + margin];
}

/**
 * A framed area with its ticks and titles, and the scales from values to it.
 * Leave 40 below the area for them, and 62 to its left.
 * @param {Box} area @param {Axis} across @param {Axis} up @param {View} [view]
 */
export function axes(area, across, up, view = { left: 0, right: 1, top: 0, bottom: 1 }) {
  /** @param {Axis} axis @param {number} share */
  const at = ({ ends: [low, high] }, share) => low + share * (high - low);
  const [left, right] = [at(across, view.left), at(across, view.right)];
  const [top, bottom] = [at(up, 1 - view.top), at(up, 1 - view.bottom)];
  /** @param {number} value */
  const x = (value) => area.x + ((value - left) / (right - left)) * area.width;
  /** @param {number} value */
  const y = (value) => area.y + ((value - top) / (bottom - top)) * area.height;
  /** @param {Axis} axis @param {number} value */
  const label = (axis, value) => axis.label?.(value) ?? show(value, 7);
  const foot = area.y + area.height;
  const columns = ticks(left, right, area.width / 70, across.finest);
  const rows = ticks(bottom, top, area.height / 45, up.finest);
  const strokes = [
    ...columns.map((value) => `M${x(value)} ${foot}v4`),
    ...rows.map((value) => `M${area.x} ${y(value)}h-4`),
  ];
  const middle = { "text-anchor": "middle" };
  const turned = { ...middle, transform: "rotate(-90)" };
  const marks = [
    svg("rect", { ...area, fill: "none", stroke: RULE }),
    svg("path", { d: strokes.join(""), stroke: SOFT }),
    svg(
      "g",
      { fill: SOFT, "font-size": 10 },
      columns.map((value) => text(x(value), foot + 12, label(across, value), middle)),
      rows.map((value) => text(area.x - 6, y(value), label(up, value), { "text-anchor": "end" })),
    ),
    across.title && text(area.x + area.width / 2, foot + 30, across.title, middle),
    up.title && text(-area.y - area.height / 2, area.x - 55, up.title, turned),
  ];
  return { x, y, marks };
}

/** Corners about the origin, at the given radii in turn. @param {number} corners @param {number[]} radii */
const polygon = (corners, radii, turn = 0) =>
  range(corners).map((i) => {
    const [angle, radius] = [2 * Math.PI * (i / corners + turn), radii[i % radii.length]];
    return [radius * Math.sin(angle), -radius * Math.cos(angle)];
  });

/** @type {Record<string, number[][]>} */
const OUTLINES = {
  square: polygon(4, [1.25], 1 / 8),
  triangle: polygon(3, [1.45]),
  diamond: polygon(4, [1.3]),
  wedge: polygon(3, [1.45], 1 / 2),
  plus: polygon(12, [1.35, 0.62, 1.35], 1 / 20),
  cross: polygon(12, [1.35, 0.62, 1.35], 1 / 20 + 1 / 8),
  star: polygon(10, [1.55, 0.7]),
};

/** A marker's path. @param {string} shape @param {number} x @param {number} y @param {number} radius */
export function marker(shape, x, y, radius) {
  /** @param {number[]} point */
  const place = ([dx, dy]) => `${(x + dx * radius).toFixed(1)} ${(y + dy * radius).toFixed(1)}`;
  if (shape in OUTLINES) return `M${OUTLINES[shape].map(place).join("L")}Z`;
  const half = `a${radius} ${radius} 0 1 0`;
  return `M${place([-1, 0])}${half} ${2 * radius} 0${half} ${-2 * radius} 0Z`;
}

/**
 * A key that flows in rows from a corner. An entry with `line` is shown as a line in that style.
 * @param {Entry[]} entries @param {number} left @param {number} top @param {number} width
 */
export function key(entries, left, top, width) {
  const ROW = 21;
  let [x, y] = [left, top + ROW / 2];
  const marks = entries.map(({ name, colour = "#fff", shape = "square", line, link }) => {
    const [words, indent] = [fit(name, Math.min(width - 30, 230)), line ? 28 : 16];
    const length = indent + textWidth(words);
    if (x > left && x + length > left + width) [x, y] = [left, y + ROW];
    const symbol = line
      ? { d: `M${x} ${y}h23`, ...line }
      : { d: marker(shape, x + 6, y, 5), fill: colour, stroke: INK, "stroke-width": 0.6 };
    const entry = svg("g", link, svg("path", symbol), text(x + indent, y, words));
    x += length + 14;
    return entry;
  });
  return { marks, bottom: entries.length ? y + ROW / 2 : top };
}
