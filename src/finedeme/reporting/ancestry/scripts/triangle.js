// Hybrid index against interclass heterozygosity.

import { axes, key, marker } from "finedeme/scripts/axes.js";
import { HALO, INK, SOFT, fit, svg, text } from "finedeme/scripts/dom.js";
import { Figure } from "finedeme/scripts/figure.js";
import { range } from "finedeme/scripts/numbers.js";

/** @import { Estimates, Samples } from "finedeme/ancestry/scripts/parts.js" */

const SHAPES = ["circle", "square", "triangle", "diamond", "wedge", "plus", "cross", "star"];
const MOST_INTERVALS = 300;
/** @type {[string, number, number, number, string][]} words, index, heterozygosity, shift, anchor */
const CROSSES = [
  ["F1", 0.5, 1, 24, "start"],
  ["F2", 0.5, 0.5, 12, "start"],
  ["backcross", 0.25, 0.5, -12, "end"],
  ["backcross", 0.75, 0.5, 12, "start"],
];

/** @param {Samples} data @param {Required<Estimates>} unlike */
export function drawTriangle(data, unlike) {
  const index = /** @type {Required<Estimates>} */ (data.shares);
  const shown = range(data.names.length).filter((sample) => unlike.value[sample] >= 0);
  const shaped = data.groups.length > 1 && data.groups.length <= SHAPES.length;
  /** @param {Required<Estimates>} each @param {number} cell */
  const words = ({ value, low, high }, cell) =>
    `${value[cell].toFixed(2)} (${low[cell].toFixed(2)} to ${high[cell].toFixed(2)})`;

  new Figure("hybrids", "Hybrid index and interclass heterozygosity", (width) => {
    const side = Math.min(width - 68, 480);
    const area = { x: 62, y: 4, width: side, height: 0.85 * side };
    const [first, second] = data.sources.map((name) => fit(name, side / 4));
    const { x, y, marks } = axes(
      area,
      { ends: [-0.05, 1.05], title: `Hybrid index: 0 is ${first}, 1 is ${second}` },
      { ends: [-0.05, 1.05], title: "Interclass heterozygosity" },
    );
    const lines = (shown.length > MOST_INTERVALS ? [] : shown).map((sample) => {
      const cell = 2 * sample + 1;
      const across = `M${x(index.low[cell])} ${y(unlike.value[sample])}H${x(index.high[cell])}`;
      return `${across}M${x(index.value[cell])} ${y(unlike.low[sample])}V${y(unlike.high[sample])}`;
    });
    const points = shown.map((sample) => {
      const cell = 2 * sample + 1;
      const shape = SHAPES[shaped ? data.groupOf[sample] : 0];
      return svg("path", {
        d: marker(shape, x(index.value[cell]), y(unlike.value[sample]), 4.5),
        fill: `color-mix(in oklab, ${data.colours[1]} ${100 * index.value[cell]}%, ${data.colours[0]})`,
        stroke: INK,
        "stroke-width": 0.7,
        "data-tip": `${data.names[sample]}\nindex ${words(index, cell)}\nheterozygosity ${words(unlike, sample)}`,
      });
    });
    const crosses = CROSSES.flatMap(([name, at, height, shift, anchor]) => [
      svg("circle", {
        cx: x(at),
        cy: y(height),
        r: 9,
        fill: "none",
        stroke: SOFT,
        "stroke-dasharray": "2 2",
      }),
      text(x(at) + shift, y(height), name, {
        ...HALO,
        fill: SOFT,
        "font-size": 11,
        "text-anchor": anchor,
      }),
    ]);
    const entries = shaped
      ? data.groups.map((name, group) => ({ name, shape: SHAPES[group] }))
      : [];
    const legend = key(entries, area.x, area.y + area.height + 42, width - area.x);
    return {
      height: legend.bottom,
      marks: [
        marks,
        svg("path", {
          d: `M${x(0)} ${y(0)}L${x(0.5)} ${y(1)}L${x(1)} ${y(0)}Z`,
          fill: "none",
          stroke: SOFT,
        }),
        svg("path", { d: lines.join(""), stroke: INK, opacity: 0.18 }),
        points,
        svg("g", { "pointer-events": "none" }, crosses),
        legend.marks,
      ],
    };
  });
}
