// The covariance of ancestry against distance, and the decay that dates it.

import { menu } from "finedeme/ancestry/scripts/parts.js";
import { axes, key, marker, padded } from "finedeme/scripts/axes.js";
import { INK, RULE, SOFT, fit, svg } from "finedeme/scripts/dom.js";
import { Figure } from "finedeme/scripts/figure.js";
import { extent, range, show } from "finedeme/scripts/numbers.js";

/**
 * @typedef {object} Curve
 * @property {string} group
 * @property {string} words
 * @property {boolean} dated
 * @property {Float32Array} centimorgans
 * @property {Float32Array} covariance
 * @property {Float32Array} fitted
 */

const LINE = { fill: "none", stroke: INK, "stroke-width": 1.5 };

/** @param {Curve[]} curves */
export function drawCurves(curves) {
  const choice = menu(
    "The group",
    curves.map(({ group }) => group),
  );
  /** @param {number} width */
  const paint = (width) => {
    const { group, words, dated, centimorgans, covariance, fitted } = curves[choice.selectedIndex];
    // Far enough to see the curve level out.
    const level = fitted.findIndex((value) => value < 0.02 * fitted[0]);
    const shown = range(fitted.length).filter(
      (i) => !dated || level < 0 || centimorgans[i] <= 2 * centimorgans[level],
    );
    const area = { x: 62, y: 26, width: Math.min(width - 68, 620), height: 230 };
    const { x, y, marks } = axes(
      area,
      { ends: [0, 1.03 * centimorgans[shown.length - 1]], title: "Distance (cM)" },
      {
        ends: padded(extent([0, ...shown.map((i) => covariance[i])])),
        title: "Covariance of ancestry",
      },
    );
    const points = shown.map((i) =>
      svg("path", {
        d: marker("circle", x(centimorgans[i]), y(covariance[i]), 3.5),
        fill: SOFT,
        "data-tip": `${show(centimorgans[i])} cM: ${show(covariance[i])}`,
      }),
    );
    const line = `M${shown.map((i) => `${x(centimorgans[i])} ${y(fitted[i])}`).join("L")}`;
    const entries = [
      { name: "observed", shape: "circle", colour: SOFT },
      ...(dated ? [{ name: "fitted", line: LINE }] : []),
    ];
    const legend = key(entries, area.x, area.y + area.height + 42, width - area.x);
    const title = `${fit(group, width / 5)}: ${words}`;
    return {
      height: legend.bottom,
      marks: [
        svg("text", { x: 0, y: 14, "font-weight": 600 }, title),
        marks,
        svg("path", { d: `M${area.x} ${y(0)}h${area.width}`, stroke: RULE }),
        points,
        dated && svg("path", { d: line, ...LINE, "pointer-events": "none" }),
        legend.marks,
      ],
    };
  };
  const figure = new Figure("dates", "The decay of ancestry with distance", paint, {
    tools: curves.length > 1 ? [choice] : [],
  });
  choice.addEventListener("change", () => figure.draw());
}
