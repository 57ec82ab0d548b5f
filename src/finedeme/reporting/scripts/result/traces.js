// Each quantity through the draws, with the chains side by side.

import { axes, padded } from "finedeme/scripts/axes.js";
import { INK, RULE, SOFT, svg, text } from "finedeme/scripts/dom.js";
import { Figure } from "finedeme/scripts/figure.js";
import { extent, range } from "finedeme/scripts/numbers.js";

/** @import { Data } from "finedeme/scripts/result/types.d.ts" */

const PANEL = 150;

/** @param {Data["traces"]} traces */
export function tracesFigure(traces) {
  return new Figure("traces", "The course of each chain", (width) => {
    const marks = traces.map(({ title, chains, values }, panel) => {
      const area = { x: 62, y: panel * PANEL + 22, width: width - 64, height: PANEL - 46 };
      const up = { ends: padded(extent(values)), finest: title === "K" ? 1 : 0 };
      const frame = axes(area, { ends: [1, 1 + chains], label: () => "", finest: 1 }, up);
      const draws = values.length / chains;
      const courses = range(chains).map((chain) => {
        const points = range(draws).map((d) => [
          frame.x(1 + chain + d / draws),
          frame.y(values[chain * draws + d]),
        ]);
        const name =
          area.width / chains > 50 ? `chain ${chain + 1}` : chains < 17 ? String(chain + 1) : "";
        return [
          svg("path", { d: `M${frame.x(1 + chain)} ${area.y}v${area.height}`, stroke: RULE }),
          svg("polyline", {
            points: points.join(" "),
            fill: "none",
            stroke: chain % 2 ? "#8a919a" : INK,
            "stroke-width": 0.6,
          }),
          text(frame.x(1.5 + chain), area.y + area.height + 11, name, {
            "text-anchor": "middle",
            "font-size": 10,
            fill: SOFT,
          }),
        ];
      });
      return [text(area.x, area.y - 10, title), ...frame.marks, ...courses.flat()];
    });
    return { height: PANEL * traces.length, marks };
  });
}
