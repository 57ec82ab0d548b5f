// Bands of colour along the samples: the overview of the populations, and the partitions at larger c.

import { HALO, svg, text, textWidth } from "finedeme/scripts/dom.js";
import { Figure } from "finedeme/scripts/figure.js";
import { stretches } from "finedeme/scripts/numbers.js";
import { key } from "finedeme/scripts/axes.js";

/** @import { State } from "finedeme/scripts/result/state.js" */

const SPLINTER = "#c9cdd2";
const MOST_IN_KEY = 60;

/**
 * A rectangle for each stretch of one colour.
 * @param {string[]} colours @param {(place: number) => number} x @param {number} y @param {number} height
 */
export const band = (colours, x, y, height) =>
  svg(
    "g",
    { "shape-rendering": "crispEdges" },
    stretches(colours).map(([start, end]) =>
      svg("rect", { x: x(start), y, width: x(end) - x(start), height, fill: colours[start] }),
    ),
  );

/**
 * Over a band, a link for each group, with its id where there is room.
 * @param {State} state @param {(node: number) => number[]} ends @param {number} y @param {number} height
 */
export function groupLinks(state, ends, y, height) {
  return state.groups.map((node, place) => {
    const [[left, right], id] = [ends(node), state.id(node)];
    const smooth =
      state.gradient[node] >= 0 && state.gradient[node] === state.gradient[state.groups[place - 1]];
    const style = { "text-anchor": "middle", "font-size": 10.5, "font-weight": 600, ...HALO };
    return svg(
      "g",
      { "data-node": node, "data-tip": state.describeNode(node) },
      svg("rect", { x: left, y, width: Math.max(right - left, 0), height, "fill-opacity": 0 }),
      place > 0 &&
        !smooth &&
        right - left > 2 &&
        svg("path", { d: `M${left} ${y}v${height}`, stroke: "#fff" }),
      right - left > textWidth(id, 10.5) + 6 && text((left + right) / 2, y + height / 2, id, style),
    );
  });
}

/** The largest groups, as entries of a key. @param {State} state */
export function groupEntries(state, most = MOST_IN_KEY) {
  const ranked = [...state.groups].sort((a, b) => state.size(b) - state.size(a));
  const largest = new Set(ranked.slice(0, Math.min(most, MOST_IN_KEY)));
  const entries = state.groups
    .filter((node) => largest.has(node))
    .map((node) => ({
      name: state.title(node),
      colour: state.colour(node),
      link: { "data-node": node },
    }));
  const rest = ranked.length - entries.length;
  return rest ? [...entries, { name: `and ${rest} more, as in the tree`, line: {} }] : entries;
}

/** @param {State} state */
export function overviewFigure(state) {
  return new Figure("overview", "The populations, as wide as they are large", (width) => {
    /** @param {number} place */
    const x = (place) => (width * place) / state.n;
    const colours = [...state.samples.order].map((i) => state.sampleColour(i));
    const named = state.samples.labelNames.length && state.groups.length <= width / 40;
    const legend = key(named ? groupEntries(state) : [], 0, 40, width);
    const links = groupLinks(state, (node) => state.stretch(node).map(x), 0, 34);
    return { height: legend.bottom, marks: [band(colours, x, 0, 34), links, legend.marks] };
  });
}

/** @param {State} state */
export function inflationFigure(state) {
  const { inflated } = state.data;
  return new Figure("inflation", "The best partition at each multiple of c", (width) => {
    /** @param {number} place */
    const x = (place) => 26 + ((width - 26) * place) / state.n;
    const marks = inflated.map(({ factor, groups, leaders }, row) => {
      const led = [...state.samples.order].map((i) => leaders[groups[i]]);
      const colours = led.map((a) => (a < 0 ? SPLINTER : state.tree.colours[a]));
      return [
        text(0, 28 * row + 12, `${factor === 1 ? "" : factor}c`),
        band(colours, x, 28 * row, 24),
      ];
    });
    return { height: 28 * inflated.length, marks };
  });
}
