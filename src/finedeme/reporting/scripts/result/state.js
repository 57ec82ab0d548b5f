// The result, with the two things that a reader changes and every part follows: the cut of the
// tree, and the selection.

import { clamp, count, range } from "finedeme/scripts/numbers.js";

/** @import { Data } from "finedeme/scripts/result/types.d.ts" */
/**
 * @typedef {object} Selection
 * @property {"sample" | "node" | "label" | "set" | "left-out"} kind
 * @property {number} number of the sample, node, label or sample left out
 * @property {string} title
 * @property {number[]} members
 */

export class State {
  /** @type {(Selection & {has: Set<number>}) | null} */
  selection = null;
  /** @type {number[]} the nodes that the cut leaves, from left to right */
  groups = [];
  /** @type {number[]} each population's node among them */
  groupOf = [];
  /** @type {(() => void)[]} */
  #listeners = [];

  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.samples = data.samples;
    this.tree = data.tree;
    this.n = data.samples.names.length;
    this.index = new Map(data.samples.names.map((name, i) => [name, i]));
    this.fewest = this.tree.k - this.tree.merges.length;
    /** For each node, its largest population, whose colour it takes. */
    this.leader = range(this.tree.k);
    /** For each node, the gradient that it lies within, or -1. */
    this.gradient = this.leader.map((a) => this.tree.gradients.findIndex((g) => g.includes(a)));
    for (const [left, right] of this.tree.merges) {
      const [a, b] = [this.leader[left], this.leader[right]];
      this.leader.push(this.size(b) > this.size(a) ? b : a);
      this.gradient.push(this.gradient[left] === this.gradient[right] ? this.gradient[left] : -1);
    }
    this.setCut(data.tree.cut);
  }

  /** Calls `listener` after each change. @param {() => void} listener */
  follow(listener) {
    this.#listeners.push(listener);
  }

  /** Calls `listener` now, too. @param {() => void} listener */
  keep(listener) {
    this.follow(listener);
    listener();
  }

  /** @param {number} k */
  setCut(k) {
    const { tree } = this;
    const merges = tree.merges.slice(0, tree.k - clamp(Math.round(k), this.fewest, tree.k));
    const merged = new Set(merges.flat());
    this.groups = range(tree.k + merges.length).filter((node) => !merged.has(node));
    this.groups.sort((a, b) => tree.spans[a][0] - tree.spans[b][0]);
    for (const node of this.groups) for (const a of this.populations(node)) this.groupOf[a] = node;
    for (const listener of this.#listeners) listener();
  }

  get isCut() {
    return this.groups.length < this.tree.k;
  }

  /** @param {Selection | null} selection */
  select(selection) {
    this.selection = selection && { ...selection, has: new Set(selection.members) };
    for (const listener of this.#listeners) listener();
  }

  /** @param {number} sample */
  selectSample(sample) {
    const title = this.samples.names[sample];
    this.select({ kind: "sample", number: sample, title, members: [sample] });
  }

  /** @param {number} node */
  selectNode(node) {
    this.select({ kind: "node", number: node, title: "", members: this.members(node) });
  }

  /** @param {number} node */
  populations(node) {
    const [first, last] = this.tree.spans[node];
    return [...this.tree.leaves.subarray(first, last + 1)];
  }

  /** Where a node's samples start and end along the tree. @param {number} node */
  stretch(node) {
    const [first, last] = this.tree.spans[node];
    return [this.tree.edges[first], this.tree.edges[last + 1]];
  }

  /** @param {number} node */
  size(node) {
    const [start, end] = this.stretch(node);
    return end - start;
  }

  /** @param {number} node */
  members(node) {
    return [...this.samples.order.subarray(...this.stretch(node))];
  }

  /** `G2` in a cut tree, as `--k` names it, or else `P3`. @param {number} node */
  id(node) {
    const place = this.isCut ? this.groups.indexOf(node) : -1;
    if (place >= 0) return `G${place + 1}`;
    const ids = this.populations(node).map((a) => this.tree.ids[a]);
    return ids.length > 3 ? `${ids.length} populations` : ids.join(" + ");
  }

  /** @param {number} node */
  title(node) {
    if (node < this.tree.k && !this.isCut) return this.tree.titles[node];
    return `${this.id(node)} ${this.tree.captions[node] || `(n = ${this.size(node)})`}`;
  }

  /** @param {number} node */
  colour(node) {
    return this.tree.colours[this.leader[node]];
  }

  /** That of its group at the cut, but shaded along a gradient. @param {number} sample */
  sampleColour(sample) {
    const node = this.groupOf[this.samples.population[sample]];
    const { palette, shade } = this.samples;
    return this.gradient[node] < 0 ? this.colour(node) : palette[shade[sample]];
  }

  /** @param {number} sample */
  label(sample) {
    return this.samples.labelNames[this.samples.label[sample]] ?? "";
  }

  /** For a tooltip. @param {number} sample */
  describeSample(sample) {
    const [label, a] = [this.label(sample), this.samples.population[sample]];
    const group = this.isCut ? `, ${this.id(this.groupOf[a])}` : "";
    return `${this.samples.names[sample]}${label && ` (${label})`} in ${this.tree.ids[a]}${group}`;
  }

  /** For a tooltip. @param {number} node */
  describeNode(node) {
    const parts = [
      `${this.id(node)}: ${count(this.size(node), "sample")}`,
      this.tree.captions[node],
    ];
    return parts.filter(Boolean).join("\n");
  }
}
