// Painted chromosomes: one chromosome of every target, or every chromosome of one.

import { menu, sourceKey } from "finedeme/ancestry/scripts/parts.js";
import { SOFT, clipped, fit, svg, text, textWidth } from "finedeme/scripts/dom.js";
import { Figure } from "finedeme/scripts/figure.js";
import { extent, percent, range, show, ticks } from "finedeme/scripts/numbers.js";

/** @import { Samples } from "finedeme/ancestry/scripts/parts.js" */
/** @import { View } from "finedeme/scripts/figure.js" */
/**
 * @typedef {object} Painted
 * @property {Int32Array} targets
 * @property {string[]} chromosomes
 * @property {Float32Array} ends in Mb, as are the tracts' starts and ends
 * @property {Record<string, Float32Array | Int32Array>} tracts the columns of tracts.tsv
 */

const SURE = 0.8;

/** @param {Samples} data @param {Painted} painted */
export function drawTracts(data, { targets, chromosomes, ends, tracts }) {
  const { sample, haplotype, chromosome, start, end, source, probability } = tracts;
  const choice = menu("What to draw", [
    ...chromosomes.map((name) => `Chromosome ${name}`),
    ...Array.from(targets, (target) => `Sample ${data.names[target]}`),
  ]);
  const copies = 1 + extent(haplotype)[1];

  /** Each row's label and tracts, and the length that they span. */
  const chosen = () => {
    const at = choice.selectedIndex;
    const across = at < chromosomes.length;
    const keys = across ? [...targets] : range(chromosomes.length);
    const rows = new Map(keys.map((key) => [key, /** @type {number[]} */ ([])]));
    for (let tract = 0; tract < sample.length; tract++) {
      if (across ? chromosome[tract] === at : sample[tract] === targets[at - chromosomes.length]) {
        rows.get(across ? sample[tract] : chromosome[tract])?.push(tract);
      }
    }
    const labels = keys.map((key) => (across ? data.names : chromosomes)[key]);
    return { labels, rows: [...rows.values()], length: across ? ends[at] : Math.max(...ends) };
  };

  /** @param {number} width @param {View} view */
  const paint = (width, view) => {
    const { labels, rows, length } = chosen();
    const legend = sourceKey(data, 0, 0, width);
    const margin =
      Math.min(Math.max(...labels.map((label) => textWidth(label, 10))), width / 4) + 6;
    const height = rows.length * Math.min(Math.max(480 / rows.length, 11), 30);
    const area = { x: margin, y: legend.bottom + 20, width: width - margin - 2, height };
    const [pitch, scale] = [
      height / rows.length / (view.bottom - view.top),
      area.width / length / (view.right - view.left),
    ];
    /** @param {number} place */
    const x = (place) => area.x + (place - view.left * length) * scale;
    /** @param {number} row */
    const y = (row) => area.y + (row - view.top * rows.length) * pitch;
    const thick = (0.8 * pitch) / copies;
    const paths = data.sources.flatMap(() => ["", ""]);
    rows.forEach((row, number) => {
      for (const tract of row) {
        const corner = `${x(start[tract]).toFixed(1)} ${(y(number) + haplotype[tract] * thick).toFixed(1)}`;
        const span = Math.max((end[tract] - start[tract]) * scale, 0.3).toFixed(1);
        paths[2 * source[tract] + Number(probability[tract] < SURE)] +=
          `M${corner}h${span}v${thick.toFixed(1)}h-${span}Z`;
      }
    });
    const names = labels.flatMap((label, row) => {
      const middle = y(row + 0.4);
      const inside = middle > area.y && middle < area.y + height;
      return inside
        ? [text(margin - 5, middle, fit(label, margin - 5, 10), { "text-anchor": "end" })]
        : [];
    });
    const places = ticks(view.left * length, view.right * length, area.width / 80).filter(
      (place) => x(place) < width - 45,
    );

    /** @param {number} across @param {number} down */
    const probe = (across, down) => {
      const row = Math.floor((down - y(0)) / pitch);
      const [copy, place] = [
        Math.min(Math.floor((down - y(row)) / thick), copies - 1),
        (across - x(0)) / scale,
      ];
      const tract = rows[row]?.find(
        (t) => haplotype[t] === copy && start[t] <= place && place <= end[t],
      );
      if (tract === undefined) return null;
      const lines = [
        `${data.names[sample[tract]]}, haplotype ${copy + 1}`,
        `${chromosomes[chromosome[tract]]}: ${show(start[tract], 5)} to ${show(end[tract], 5)} Mb`,
        `${data.sources[source[tract]]}, ${percent(probability[tract], 0)} sure`,
      ];
      return { words: lines.join("\n") };
    };
    return {
      height: area.y + height + 2,
      area,
      probe,
      marks: [
        legend.marks,
        svg("g", { "font-size": 10 }, names),
        svg(
          "g",
          { "font-size": 10, fill: SOFT },
          places.map((place) => text(x(place) + 3, area.y - 9, `${show(place, 6)} Mb`)),
        ),
        svg("path", {
          d: places.map((place) => `M${x(place)} ${area.y - 14}v12`).join(""),
          stroke: SOFT,
        }),
        clipped(
          area,
          paths.map((d, n) =>
            svg("path", { d, fill: data.colours[n >> 1], opacity: n % 2 ? 0.45 : 1 }),
          ),
        ),
      ],
    };
  };
  const figure = new Figure("tracts", "Painted chromosomes", paint, {
    zoom: "free",
    tools: [choice],
  });
  choice.addEventListener("change", () => figure.show({ left: 0, right: 1, top: 0, bottom: 1 }));
}
