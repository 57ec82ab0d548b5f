// Samples as points, for the principal components and the map.

import { marker } from "finedeme/scripts/axes.js";
import { HALO, INK, svg, text, textWidth } from "finedeme/scripts/dom.js";
import { clamp, median } from "finedeme/scripts/numbers.js";

/** @import { Box } from "finedeme/scripts/dom.js" */
/** @import { State } from "finedeme/scripts/result/state.js" */
/** @typedef {(sample: number) => [number, number]} Locate */

const MOST_POINTS = 20_000;
const REACH = 18; // pixels within which a finger hits a point

/** @param {number} points */
export const radiusFor = (points) => clamp(55 / Math.sqrt(points), 1.8, 5);

/** Evenly spaced ones, if there are more than a browser draws briskly. @template T @param {T[]} points */
export function thinned(points) {
  const step = Math.ceil(points.length / MOST_POINTS);
  return points.filter((_, i) => i % step === 0);
}

/** Gathers outlines into one path for each colour, so that many thousands stay quick. */
export class Dots {
  /** @type {Map<string, string[]>[]} the others, and the selected */
  #layers = [new Map(), new Map()];

  /** @param {string} outline @param {string} colour @param {boolean} selected */
  add(outline, colour, selected) {
    const layer = this.#layers[Number(selected)];
    if (!layer.get(colour)?.push(outline)) layer.set(colour, [outline]);
  }

  /** @param {number} radius */
  marks(radius) {
    const faded = this.#layers[1].size > 0;
    return this.#layers.map((layer, selected) =>
      svg(
        "g",
        {
          class: selected && "chosen",
          stroke: INK,
          "stroke-width": radius / (selected ? 5 : 12),
          opacity: faded && !selected ? 0.4 : null,
        },
        [...layer].map(([fill, outlines]) => svg("path", { fill, d: outlines.join("") })),
      ),
    );
  }
}

/** The index of the point nearest to a place, or -1. @param {number[][]} points @param {number} x @param {number} y */
export function nearest(points, x, y) {
  let [best, least] = [-1, REACH];
  points.forEach(([px, py], i) => {
    const distance = Math.hypot(px - x, py - y);
    if (distance < least) [best, least] = [i, distance];
  });
  return best;
}

/** A ring and a name for a sample that is selected alone. @param {State} state @param {Locate} locate @param {Box} area */
export function spotlight({ selection }, locate, area) {
  if (selection?.kind !== "sample") return null;
  const [x, y] = locate(selection.number);
  if (Number.isNaN(x)) return null;
  const left = x > area.x + area.width / 2;
  const style = { ...HALO, "font-weight": 700, "text-anchor": left ? "end" : "start" };
  const ring = { d: marker("circle", x, y, 11), fill: "none", stroke: INK, "stroke-width": 1.6 };
  return svg("g", {}, svg("path", ring), text(x + (left ? -15 : 15), y, selection.title, style));
}

/**
 * Each group's name by the middle of its points, largest first, for as many as stay clear.
 * @param {{name: string, members: number[]}[]} groups @param {Locate} locate @param {Box} area
 */
export function nameGroups(groups, locate, area) {
  /** @type {number[][]} */
  const taken = [];
  return [...groups]
    .sort((a, b) => b.members.length - a.members.length)
    .map(({ name, members }) => {
      const points = members.map(locate);
      const [middle, level] = [0, 1].map((axis) => median(points.map((point) => point[axis])));
      const half = textWidth(name, 11.5) / 2 + 2;
      if (!(middle >= area.x && middle <= area.x + area.width)) return null;
      const x = clamp(middle, area.x + half, area.x + area.width - half);
      const y = [level - 13, level + 13].find((y) =>
        taken.every(([ox, oy, other]) => Math.abs(ox - x) > half + other || Math.abs(oy - y) > 12),
      );
      if (y === undefined) return null;
      taken.push([x, y, half]);
      return text(x, y, name, {
        ...HALO,
        "text-anchor": "middle",
        "font-size": 11.5,
        "font-weight": 600,
      });
    });
}
