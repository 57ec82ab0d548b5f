// The tree of populations, with the evidence at each fork and the cut across it.

import { HALO, INK, SOFT, fit, svg, text } from "finedeme/scripts/dom.js";
import { Figure } from "finedeme/scripts/figure.js";
import { clamp, percent, range, show, stretches } from "finedeme/scripts/numbers.js";

/** @import { State } from "finedeme/scripts/result/state.js" */

const DASHES = { firm: null, weak: "5 3", gradient: "1.5 3" };
const WORDS = {
  firm: "Firm",
  weak: "Weak",
  gradient: "Part of a gradient, cut at an arbitrary place",
};

/** @param {State} state @param {number} node */
export function describeFork({ tree }, node) {
  const merge = node - tree.k;
  if (!tree.forks.length) return `Support ${tree.support[node].toFixed(2)}`;
  const { p_value, supporting, strongest_share } = tree.forks[merge];
  const p = p_value < 1e-4 ? "p < 0.0001" : `p = ${show(p_value, 2)}`;
  const blocks = `${supporting} of ${tree.blocks} blocks show it`;
  const strongest = `the strongest carries ${percent(strongest_share, 0)}`;
  return `${WORDS[tree.verdicts[merge]]}: ${p}; ${blocks}, and ${strongest}.`;
}

/**
 * Where a node stands among leaves that lie between `edges`: a fork on the edge between its sides.
 * @param {State} state @param {number} node @param {(leaf: number) => number} edge
 */
export function nodePlace({ tree }, node, edge) {
  const [first] = tree.spans[node < tree.k ? node : tree.merges[node - tree.k][1]];
  return node < tree.k ? (edge(first) + edge(first + 1)) / 2 : edge(first);
}

/** @param {State} state @param {number} width */
function draw(state, width) {
  const { tree, selection } = state;
  const [narrow, top] = [width < 560, state.isCut ? 22 : 4];
  const row = tree.k > 60 ? 18 : 27;
  const tips = Math.round(width * (narrow ? 0.42 : 0.55));
  const stub = tree.forks.length ? (narrow ? 58 : 124) : 36; // room for the first fork's note
  /** @param {number} node */
  const x = (node) => (node < tree.k ? tips : tips - stub - (tips - stub - 8) * tree.heights[node]);
  /** @param {number} leaf */
  const edge = (leaf) => top + row * leaf;
  /** @param {number} node */
  const y = (node) => nodePlace(state, node, edge);

  const forks = tree.merges.map(([a, b], merge) => {
    const [node, verdict] = [tree.k + merge, tree.verdicts[merge]];
    const d = `M${x(a)} ${y(a)}H${x(node)}V${y(b)}H${x(b)}`;
    const line = {
      d,
      fill: "none",
      stroke: INK,
      "stroke-width": 1.3,
      "stroke-dasharray": DASHES[verdict],
    };
    const at = { cx: x(node), cy: y(node) };
    const dot = {
      ...at,
      r: 4,
      fill: verdict === "firm" ? INK : "#fff",
      stroke: INK,
      "stroke-width": 1.3,
    };
    const note = narrow ? (tree.notes[merge].split(", ").at(-1) ?? "") : tree.notes[merge];
    const link = { "data-node": node, "data-tip": describeFork(state, node) };
    const mark = svg(
      "g",
      link,
      svg("circle", { ...at, r: 12, "fill-opacity": 0 }),
      verdict && verdict !== "gradient" && svg("circle", dot),
      text(at.cx + 8, at.cy, note, { "font-size": 10.5, fill: SOFT, ...HALO }),
    );
    return { line: svg("path", line), mark };
  });

  const chosen = new Set(selection?.members.map((i) => state.samples.population[i]));
  const namesAt = tips + (state.isCut ? 52 : 20);
  const rows = [...tree.leaves].map((a, leaf) => {
    const size = state.size(a);
    const outside = tree.outside.includes(a) ? " (outside the tree)" : "";
    const name = tree.captions[a] ? `${tree.ids[a]} ${tree.captions[a]}` : tree.titles[a];
    const band = { x: tips, y: edge(leaf), width: width - tips, height: row };
    const colours = state.members(a).map((i) => state.sampleColour(i));
    const gap = state.gradient[a] < 0 && !state.isCut ? 1 : 0;
    const shades = stretches(colours).map(([start, end]) => {
      const height = ((row - 2 * gap) * (end - start)) / size;
      const at = { x: tips, y: band.y + gap + ((row - 2 * gap) * start) / size };
      return svg("rect", {
        ...at,
        width: 13,
        height,
        fill: colours[start],
        "shape-rendering": "crispEdges",
      });
    });
    return svg(
      "g",
      { "data-node": a, "data-tip": [name, ...tree.doubts[a]].join("\n") },
      svg("rect", { ...band, fill: chosen.has(a) ? "#e3e6ea" : "#fff" }),
      shades,
      text(namesAt, y(a), fit(name + outside, width - namesAt - 4, 12.5), { "font-size": 12.5 }),
    );
  });

  const marks = [];
  if (state.isCut) {
    const kept = tree.k + tree.k - state.groups.length; // the first fork that the cut parts
    const at = clamp(kept < tree.spans.length ? (x(kept) + x(kept - 1)) / 2 : 0, 2, tips);
    const line = { d: `M${at} ${top - 4}V${edge(tree.k)}`, stroke: "#b5bac1", "stroke-width": 3 };
    marks.push(svg("path", line), text(Math.max(at - 16, 0), 8, `K = ${state.groups.length}`));
  }
  const groups = range(state.isCut ? state.groups.length : 0).map((place) => {
    const node = state.groups[place];
    const [first, last] = tree.spans[node];
    return svg(
      "g",
      { "data-node": node, "data-tip": state.describeNode(node) },
      place > 0 && svg("path", { d: `M${tips} ${edge(first)}H${width}`, stroke: SOFT }),
      text(tips + 18, (edge(first) + edge(last + 1)) / 2, state.id(node), { "font-weight": 700 }),
    );
  });
  const [lines, dots] = [forks.map((fork) => fork.line), forks.map((fork) => fork.mark)];
  return { height: edge(tree.k) + 4, marks: [rows, groups, marks, lines, dots] };
}

/** @param {State} state */
export const treeFigure = (state) =>
  new Figure("tree", "The tree of populations", (width) => draw(state, width));
