// Names that select, wherever they stand, and the controls of the cut.

import { html } from "finedeme/scripts/dom.js";
import { count, range } from "finedeme/scripts/numbers.js";

/** @import { State } from "finedeme/scripts/result/state.js" */

const LINK = "[data-sample], [data-population], [data-label], [data-set], [data-node]";
/** @type {Record<string, string>} */
const SETS = {
  unsure: "Samples that could belong elsewhere",
  disputed: "Samples that the chains dispute",
  "held-out": "Relatives placed afterwards",
};

/** @param {string} name */
export const sampleLink = (name) => html("button", { "data-sample": name }, name);

/** @param {string} name */
export const labelLink = (name) => html("button", { "data-label": name }, name);

/** @param {string} id */
export const populationLink = (id) =>
  html("button", { "data-population": id, style: `--colour: var(--${id})` }, id);

/** @param {State} state @param {number} node */
export const nodeLink = (state, node) =>
  html("button", { "data-node": node, style: `--colour: ${state.colour(node)}` }, state.id(node));

/** With commas between. @param {Node[]} links */
export const commas = (links) => links.flatMap((link, i) => (i ? [", ", link] : [link]));

/** Selects what a link names. @param {State} state @param {Element} link */
export function followLink(state, link) {
  const { samples, tree } = state;
  const { sample, population, label, set, node } = /** @type {HTMLElement} */ (link).dataset;
  if (sample !== undefined) {
    const [found, out] = [
      state.index.get(sample),
      samples.leftOut.findIndex(([n]) => n === sample),
    ];
    if (found !== undefined) state.selectSample(found);
    else state.select({ kind: "left-out", number: out, title: sample, members: [] });
  } else if (label !== undefined) {
    const number = samples.labelNames.indexOf(label);
    const members = [...samples.order].filter((i) => samples.label[i] === number);
    state.select({ kind: "label", number, title: label, members });
  } else if (set !== undefined) {
    const title = SETS[set] ?? "Samples that share a few loci";
    state.select({ kind: "set", number: 0, title, members: samples.sets[set] });
  } else {
    state.selectNode(node !== undefined ? Number(node) : tree.ids.indexOf(population ?? ""));
  }
}

/** Marks each row of a table whose first cell names something selected. @param {State} state */
export function markRows(state) {
  const members = state.selection?.members ?? [];
  const populations = new Set(members.map((i) => state.samples.population[i]));
  const chosen = {
    sample: new Set(members.map((i) => state.samples.names[i])),
    population: new Set([...populations].map((a) => state.tree.ids[a])),
    label: new Set(members.map((i) => state.label(i))),
    node: new Set([...populations].map((a) => String(state.groupOf[a]))),
  };
  for (const link of document.querySelectorAll("main tbody tr > :first-child > button")) {
    const named = Object.entries(chosen).some(([kind, keys]) => {
      const key = link.getAttribute(`data-${kind}`);
      return key !== null && keys.has(key);
    });
    link.closest("tr")?.classList.toggle("selected", named);
  }
}

/** @param {State} state */
export function connectLinks(state) {
  document.addEventListener("click", (event) => {
    const link = /** @type {Element} */ (event.target).closest(LINK);
    if (link) followLink(state, link);
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && state.select(null));
  state.keep(() => {
    for (const a of range(state.tree.k)) {
      const colour = state.colour(state.gradient[state.groupOf[a]] < 0 ? state.groupOf[a] : a);
      document.documentElement.style.setProperty(`--${state.tree.ids[a]}`, colour);
    }
  });
}

/** @param {State} state */
export function connectCut(state) {
  const inputs = [...document.querySelectorAll("input")].filter((i) => i.hasAttribute("data-cut"));
  const show = () => {
    for (const input of inputs) input.value = String(state.groups.length);
    for (const output of document.querySelectorAll("output[data-cut]")) {
      output.textContent = count(state.groups.length, "group");
    }
  };
  for (const input of inputs) {
    // A number that is too small may be the start of one that is not, so it waits.
    input.addEventListener("input", () => {
      if (input.valueAsNumber >= state.fewest) state.setCut(input.valueAsNumber);
    });
    input.addEventListener("change", () => {
      if (!input.value) show();
      else if (input.valueAsNumber !== state.groups.length) state.setCut(input.valueAsNumber);
    });
  }
  state.keep(show);
}
