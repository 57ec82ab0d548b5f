// A stacked bar for each sample, group by group.

import { menu, sourceKey } from "finedeme/ancestry/scripts/parts.js";
import { axes } from "finedeme/scripts/axes.js";
import { INK, clipped, fit, svg, text } from "finedeme/scripts/dom.js";
import { Figure } from "finedeme/scripts/figure.js";
import { percent, range, stretches } from "finedeme/scripts/numbers.js";

/** @import { Samples } from "finedeme/ancestry/scripts/parts.js" */
/** @import { View } from "finedeme/scripts/figure.js" */

const MOST_NAMED = 8;

/** @param {string} name @param {string} title @param {Samples} data @param {string} misfit */
export function drawBars(name, title, data, misfit) {
  const { names, sources, order, shares } = data;
  const { value, low, high } = shares;
  const count = sources.length;
  const lowest = menu(
    "The source whose intervals are shown",
    sources.map((source) => `Intervals of ${source}`),
  );

  /** @param {number} sample */
  const describe = (sample) => {
    const cells = range(count).map((source) => sample * count + source);
    const lines = cells
      .sort((a, b) => value[b] - value[a])
      .slice(0, MOST_NAMED)
      .filter((cell) => !Number.isNaN(value[cell]))
      .map((cell) => {
        const interval = low && high ? ` (${percent(low[cell])} to ${percent(high[cell])})` : "";
        return `${sources[cell % count]} ${percent(value[cell])}${interval}`;
      });
    return [names[sample], ...lines, data.marked[sample] ? misfit : ""].join("\n").trim();
  };

  /** @param {number} width @param {View} view */
  const paint = (width, view) => {
    const area = { x: 38, y: 14, width: Math.min(width - 40, 60 * order.length + 60), height: 220 };
    const step = area.width / (view.right - view.left) / order.length;
    /** @param {number} place */
    const x = (place) => area.x + (place - view.left * order.length) * step;
    const up = {
      ends: /** @type {[number, number]} */ ([0, 1]),
      label: (/** @type {number} */ share) => percent(share, 0),
    };
    const { y, marks } = axes(area, { ends: [0, 1], label: () => "", finest: 1e9 }, up, view);
    const stack = [lowest.selectedIndex, ...range(count).filter((k) => k !== lowest.selectedIndex)];
    const [fills, bar] = [sources.map(() => ""), step - (step > 4 ? 1 : 0)];
    let [whiskers, flags] = ["", ""];
    for (
      let place = Math.floor(view.left * order.length);
      place < view.right * order.length;
      place++
    ) {
      const [first, left] = [order[place] * count, x(place)];
      let top = 0;
      for (const source of stack) {
        const share = value[first + source];
        if (share > 0) fills[source] += `M${left} ${y(top)}h${bar}V${y((top += share))}h${-bar}Z`;
      }
      const cell = first + stack[0];
      if (low && high && step > 2 && low[cell] >= 0)
        whiskers += `M${left + bar / 2} ${y(low[cell])}V${y(high[cell])}`;
      if (data.marked[order[place]]) flags += `M${left + bar / 2} 12l-3.5 -7h7Z`;
    }
    const foot = area.y + area.height;
    const groups = stretches(Array.from(order, (sample) => data.groupOf[sample]));
    const labels = groups.flatMap(([start, end]) => {
      const [left, right] = [Math.max(x(start), area.x), Math.min(x(end), area.x + area.width)];
      if (right - left < 16 || data.groups.length < 2) return [];
      const words = fit(data.groups[data.groupOf[order[start]]], right - left - 4);
      return [text((left + right) / 2, foot + 13, words, { "text-anchor": "middle" })];
    });
    const borders = groups
      .slice(1)
      .map(([start]) => `M${x(start) - (step - bar) / 2} ${area.y}V${foot}`);
    const legend = sourceKey(data, area.x, foot + 24, width - area.x);
    const bars = clipped(
      area,
      fills.map((d, source) =>
        svg("path", { d, fill: data.colours[source], "shape-rendering": "crispEdges" }),
      ),
      svg("path", { d: whiskers, stroke: INK, "stroke-width": step > 5 ? 1.2 : 0.7 }),
      svg("path", { d: borders.join(""), stroke: INK, "stroke-width": 1.5 }),
    );
    return {
      height: legend.bottom + 2,
      area,
      marks: [marks, bars, svg("path", { d: flags }), labels, legend.marks],
      probe: (/** @type {number} */ at) => ({
        words: describe(order[Math.floor((at - x(0)) / step)]),
      }),
    };
  };
  const figure = new Figure(name, title, paint, { zoom: "free", tools: low ? [lowest] : [] });
  lowest.addEventListener("change", () => figure.draw());
}
