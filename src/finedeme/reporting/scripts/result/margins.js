// What surrounds a heat map: the tree, the groups' colours, the names and the labels' tracks.

import { INK, RULE, SOFT, clipped, fit, svg, text, textWidth } from "finedeme/scripts/dom.js";
import { clamp, range, stretches } from "finedeme/scripts/numbers.js";
import { band, groupLinks } from "finedeme/scripts/result/strips.js";
import { nodePlace } from "finedeme/scripts/result/tree.js";

/** @import { Attributes, Box } from "finedeme/scripts/dom.js" */
/** @import { State } from "finedeme/scripts/result/state.js" */
/** @import { HeatMap, Side } from "finedeme/scripts/result/types.d.ts" */
/** @typedef {{words: string, id: string, middle: number, size: number, link: Attributes, at?: number}} Name */

const LINE = 12;
const BAND = 16;
const TRACK = 12;
const SIZE = 11;

/** The rows or columns that are in view, and where they fall. */
export class Ruler {
  /**
   * @param {State} state @param {Side} side @param {number} from @param {number} to as shares of the side
   * @param {number} offset @param {number} pixels
   */
  constructor(state, side, from, to, offset, pixels) {
    this.state = state;
    this.side = side;
    this.start = Math.min(Math.floor(from * side.length + 1e-6), side.length - 1);
    this.end = clamp(Math.ceil(to * side.length - 1e-6), this.start + 1, side.length);
    this.offset = offset;
    this.pixels = pixels;
    this.cell = pixels / (this.end - this.start);
  }

  /** @param {number} place */
  at = (place) => this.offset + (place - this.start) * this.cell;

  /** Where a leaf of the tree starts. @param {number} leaf */
  edge = (leaf) => this.at(this.side.kind === "samples" ? this.state.tree.edges[leaf] : leaf);

  /** The part of a node that is in view. @param {number} node */
  ends = (node) => {
    const [first, last] = this.state.tree.spans[node];
    return [first, last + 1].map((leaf) =>
      clamp(this.edge(leaf), this.offset, this.offset + this.pixels),
    );
  };

  /** @param {number} pixel */
  placeAt(pixel) {
    return clamp(
      this.start + Math.floor((pixel - this.offset) / this.cell),
      this.start,
      this.end - 1,
    );
  }

  /** Whether each place holds something selected. */
  selected() {
    const { selection, samples, tree } = this.state;
    if (!selection || this.side.kind === "donors") return [];
    if (this.side.kind === "samples") return [...samples.order].map((i) => selection.has.has(i));
    const chosen = new Set(selection.members.map((i) => samples.population[i]));
    return [...tree.leaves].map((a) => chosen.has(a));
  }

  /** @param {number} place */
  pick(place) {
    if (this.side.kind === "samples") this.state.selectSample(this.state.samples.order[place]);
    else this.state.selectNode(this.state.tree.leaves[place]);
  }

  /** @param {number} place @returns {Name} */
  #name(place) {
    const { samples, tree, data } = this.state;
    const common = { middle: this.at(place + 0.5), size: 1 };
    if (this.side.kind === "populations") {
      const a = tree.leaves[place];
      return { ...common, words: tree.titles[a], id: tree.ids[a], link: { "data-node": a } };
    }
    const donor = this.side.kind === "donors" ? data.profiles.donors?.[place] : undefined;
    const words = donor ?? samples.names[samples.order[place]];
    return { ...common, words, id: words, link: donor ? {} : { "data-sample": words } };
  }

  /** For a tooltip. @param {number} place @param {number} length of the block that starts there */
  describe(place, length) {
    const last = Math.min(place + length, this.side.length) - 1;
    const { state, side } = this;
    if (last > place) return `${side.title}: ${this.#name(place).id} to ${this.#name(last).id}`;
    const words = side.kind === "samples" && state.describeSample(state.samples.order[place]);
    return `${side.title}: ${words || this.#name(place).words}`;
  }

  get showsSamples() {
    return this.side.kind === "samples" && this.cell >= LINE - 1;
  }

  /** As many names as fit, the largest groups first, each moved clear of its neighbours. */
  names() {
    const { state } = this;
    const room = Math.floor(this.pixels / (LINE - 1));
    if (this.side.kind !== "samples" || this.showsSamples) {
      const step = Math.ceil((this.end - this.start) / room);
      return range(Math.ceil((this.end - this.start) / step)).map((i) =>
        this.#name(this.start + i * step),
      );
    }
    /** @type {Name[]} */
    const all = state.groups.map((node) => {
      const [from, to] = this.ends(node);
      const link = { "data-node": node };
      return {
        words: state.title(node),
        id: state.id(node),
        middle: (from + to) / 2,
        size: to - from,
        link,
      };
    });
    const names = all.filter(({ size }) => size > 0).sort((a, b) => b.size - a.size);
    const crowded = names.length > this.pixels / LINE;
    /** @type {Name[]} */
    const kept = [];
    for (const name of names) {
      if (!crowded || kept.every(({ middle }) => Math.abs(middle - name.middle) >= LINE))
        kept.push(name);
    }
    kept.sort((a, b) => a.middle - b.middle);
    let limit = this.offset - LINE / 2;
    for (const name of kept) limit = name.at = Math.max(name.middle, limit + LINE);
    limit = this.offset + this.pixels + LINE / 2;
    for (const name of [...kept].reverse()) limit = name.at = Math.min(name.at ?? 0, limit - LINE);
    return kept;
  }
}

export class Margins {
  left = 8;

  /** @param {State} state @param {HeatMap} map @param {number} width */
  constructor(state, map, width) {
    this.state = state;
    this.narrow = width < 560;
    this.tracks = map.columns.kind === "samples" ? state.samples.categories : [];
    this.treeHeight = state.tree.merges.length ? (this.narrow ? 40 : 60) : 0;
    this.top = this.treeHeight + BAND + 8;
    this.right = this.narrow ? (map.rows.kind === "populations" ? 40 : 78) : 200;
  }

  /** Over the image: the borders of the groups, and the selection. @param {Box} area @param {Ruler} rows @param {Ruler} columns */
  over(area, rows, columns) {
    const { groups, tree, gradient } = this.state;
    const square = rows.side.kind !== "donors";
    const borders = groups.slice(1).map((node, before) => {
      if (gradient[node] >= 0 && gradient[node] === gradient[groups[before]]) return "";
      const [leaf] = tree.spans[node];
      const across = square ? `M${area.x} ${rows.edge(leaf)}h${area.width}` : "";
      return `M${columns.edge(leaf)} ${area.y}v${area.height}${across}`;
    });
    const chosen = columns.selected();
    const parts = stretches(chosen).filter(([start]) => chosen[start]);
    const outlines = (parts.length > 8 ? [] : parts).map(([start, end]) => {
      const [left, right, top, bottom] = [
        columns.at(start),
        columns.at(end),
        rows.at(start),
        rows.at(end),
      ];
      if (!square) return `M${left} ${area.y}H${right}v${area.height}H${left}Z`;
      const alone = end - start === 1;
      return `M${alone ? area.x : left} ${top}H${alone ? area.x + area.width : right}V${bottom}H${alone ? area.x : left}Z`;
    });
    const outline = { d: outlines.join(""), fill: "none" };
    const thin = Math.min(0.6, 15 / groups.length);
    return [
      svg("path", { d: borders.join(""), stroke: "#777", "stroke-width": thin }),
      svg("path", { ...outline, stroke: "#fff", "stroke-width": 3 }),
      svg("path", { ...outline, stroke: INK, "stroke-width": 1.2 }),
    ];
  }

  /** @param {Box} area @param {Ruler} columns */
  #above(area, columns) {
    const { state } = this;
    const { tree, samples } = state;
    const foot = area.y - BAND - 6;
    /** @param {number} node */
    const x = (node) => nodePlace(state, node, columns.edge);
    /** @param {number} node */
    const y = (node) => foot - (this.treeHeight - 2) * tree.heights[node];
    const lines = tree.merges.map(
      ([a, b], m) => `M${x(a)} ${y(a)}V${y(tree.k + m)}H${x(b)}V${y(b)}`,
    );
    const items = columns.side.kind === "samples" ? samples.order : tree.leaves;
    const colours = [...items].map((item) =>
      items === samples.order ? state.sampleColour(item) : state.colour(state.groupOf[item]),
    );
    return clipped(
      { ...area, y: area.y - this.top, height: this.top },
      svg("path", { d: lines.join(""), fill: "none", stroke: INK }),
      band(colours, columns.at, foot, BAND),
      groupLinks(state, columns.ends, foot, BAND),
      this.#ticks(columns, (from, length) => `M${from} ${area.y - 5}h${length}v4h${-length}Z`),
    );
  }

  /** Marks beside the selected places. @param {Ruler} ruler @param {(from: number, length: number) => string} path */
  #ticks(ruler, path) {
    const chosen = ruler.selected();
    const parts = stretches(chosen).filter(([start]) => chosen[start]);
    const d = parts.map(([start, end]) =>
      path(ruler.at(start), Math.max((end - start) * ruler.cell, 2)),
    );
    return svg("path", { d: d.join(""), class: "chosen" });
  }

  /** @param {Box} area @param {Ruler} rows */
  #beside(area, rows) {
    const edge = area.x + area.width;
    const names = rows.names().map(({ words, id, middle, at, link }) => {
      const indent = at === undefined ? 4 : 13;
      const shown = fit(this.narrow ? id : words, this.right - indent, SIZE);
      const leader = {
        d: `M${edge} ${middle}l10 ${(at ?? 0) - middle}`,
        stroke: SOFT,
        "stroke-width": 0.6,
      };
      const name = text(edge + indent, at ?? middle, shown);
      return svg(
        "g",
        { ...link, "data-tip": words },
        at !== undefined && svg("path", leader),
        name,
      );
    });
    const ticks = this.#ticks(
      rows,
      (from, length) => `M${area.x - 5} ${from}v${length}h4v${-length}Z`,
    );
    return [
      clipped({ ...area, x: 0, width: area.x }, ticks),
      svg("g", { "font-size": SIZE }, names),
    ];
  }

  /** The columns' names, straight under the image. @param {Box} area @param {Ruler} columns */
  #below(area, columns) {
    const foot = area.y + area.height;
    let longest = 0;
    const names = columns.names().map(({ words, id, middle, at, link }) => {
      const [shown, indent] = [fit(id, 96, SIZE), at === undefined ? 4 : 11];
      longest = Math.max(longest, indent + textWidth(shown, SIZE));
      const leader = {
        d: `M${middle} ${foot}l${(at ?? 0) - middle} 8`,
        stroke: SOFT,
        "stroke-width": 0.6,
      };
      const name = text(-foot - indent, at ?? middle, shown, {
        transform: "rotate(-90)",
        "text-anchor": "end",
      });
      return svg(
        "g",
        { ...link, "data-tip": words },
        at !== undefined && svg("path", leader),
        name,
      );
    });
    return { mark: svg("g", { "font-size": SIZE }, names), bottom: foot + longest + 6 };
  }

  /** @param {Box} area @param {Ruler} columns @param {number} top */
  #labels(area, columns, top) {
    const { order, labelNames } = this.state.samples;
    const inView = [...order.subarray(columns.start, columns.end)];
    return this.tracks.map(({ name, members }, track) => {
      const [has, y] = [new Set(members), top + TRACK * (track + 0.5)];
      const marked = inView.map((i) => has.has(i));
      const bars = stretches(marked)
        .filter(([start]) => marked[start])
        .map(
          ([start, end]) =>
            `M${columns.at(columns.start + start)} ${y}h${Math.max((end - start) * columns.cell, 0.8)}`,
        );
      return svg(
        "g",
        { "data-tip": name, "data-label": labelNames.includes(name) && name },
        svg("rect", {
          x: area.x,
          y: y - TRACK / 2,
          width: area.width + this.right,
          height: TRACK,
          fill: "#fff",
        }),
        svg("path", { d: `M${area.x} ${y}h${area.width}`, stroke: RULE }),
        svg("path", { d: bars.join(""), stroke: INK, "stroke-width": TRACK - 4 }),
        text(area.x + area.width + 4, y, fit(name, this.right - 4, 10.5), { "font-size": 10.5 }),
      );
    });
  }

  /** @param {Box} area @param {Ruler} rows @param {Ruler} columns */
  draw(area, rows, columns) {
    const { mark, bottom } = this.#below(area, columns);
    const marks = [this.#above(area, columns), ...this.#beside(area, rows), mark];
    return {
      marks: [...marks, ...this.#labels(area, columns, bottom)],
      bottom: bottom + TRACK * this.tracks.length + 2,
    };
  }
}
