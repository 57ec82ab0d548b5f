// The two tables that follow the cut and the selection: of groups, and of samples.

import { byId, html } from "finedeme/scripts/dom.js";
import { count, percent } from "finedeme/scripts/numbers.js";
import {
  commas,
  labelLink,
  markRows,
  nodeLink,
  populationLink,
  sampleLink,
} from "finedeme/scripts/result/links.js";
import { saveRows } from "finedeme/scripts/save.js";

/** @import { Child } from "finedeme/scripts/dom.js" */
/** @import { State } from "finedeme/scripts/result/state.js" */
/** @typedef {[heading: string, kind: "text" | "number", cell: (item: number) => Child | Child[]]} Column */

const PAGE = 100;

/** @param {string} id @param {(Column | false)[]} columns @param {number[]} items */
function fillTable(id, columns, items) {
  const shown = columns.filter((column) => column !== false);
  /** @param {number} item */
  const row = (item) =>
    html(
      "tr",
      {},
      shown.map(([, kind, cell]) => html("td", { class: kind }, cell(item))),
    );
  const headings = shown.map(([heading, kind]) => html("th", { class: kind }, heading));
  byId(id).replaceChildren(
    html("thead", {}, html("tr", {}, headings)),
    html("tbody", {}, items.map(row)),
  );
}

/** @param {Node[]} links @param {number} total @param {number} node */
const withRest = (links, total, node) => [
  ...commas(links),
  total > links.length && " and ",
  total > links.length && html("button", { "data-node": node }, `${total - links.length} more`),
];

/** @param {State} state */
export function listGroups(state) {
  const { samples, tree } = state;
  byId("save-groups").addEventListener("click", () => {
    const ids = state.groupOf.map((node) => state.id(node));
    const rows = samples.names.map((name, i) => [name, ids[samples.population[i]]]);
    saveRows(`assignments.k${state.groups.length}.tsv`, [["sample", "population"], ...rows]);
  });
  /** @param {number} node */
  const populations = (node) => {
    const all = state.populations(node);
    return withRest(
      all.slice(0, 4).map((a) => populationLink(tree.ids[a])),
      all.length,
      node,
    );
  };
  /** @param {number} node */
  const members = (node) => {
    const first = state.members(node).slice(0, 2);
    return withRest(
      first.map((i) => sampleLink(samples.names[i])),
      state.size(node),
      node,
    );
  };
  state.keep(() => {
    byId("groups").hidden = !state.isCut;
    fillTable(
      "table-groups",
      [
        ["group", "text", (node) => nodeLink(state, node)],
        ["size", "number", (node) => state.size(node).toLocaleString("en")],
        ["populations", "text", populations],
        ["members", "text", members],
        samples.labelNames.length > 0 && ["labels", "text", (node) => tree.captions[node]],
      ],
      state.isCut ? state.groups : [],
    );
  });
}

/** @param {State} state */
export function listSamples(state) {
  const { samples, tree } = state;
  const { missing, runnerUp } = samples;
  const heldOut = new Set(samples.sets["held-out"]);
  let [listed, most, filtered] = [[...samples.order], PAGE, false];
  const fill = () => {
    fillTable(
      "table-samples",
      [
        ["sample", "text", (i) => sampleLink(samples.names[i])],
        ["population", "text", (i) => populationLink(tree.ids[samples.population[i]])],
        state.isCut && [
          "group",
          "text",
          (i) => nodeLink(state, state.groupOf[samples.population[i]]),
        ],
        samples.labelNames.length > 0 && ["label", "text", (i) => labelLink(state.label(i))],
        ["certainty", "number", (i) => samples.certainty[i].toFixed(2)],
        ["runner-up", "text", (i) => runnerUp[i] >= 0 && populationLink(tree.ids[runnerUp[i]])],
        !!missing?.some(Boolean) && ["missing", "number", (i) => percent(missing?.[i] ?? 0)],
        heldOut.size > 0 && ["relative", "text", (i) => heldOut.has(i) && "placed afterwards"],
      ],
      listed.slice(0, most),
    );
    const whole = count(listed.length, filtered ? "selected sample" : "sample");
    byId("samples-shown").textContent =
      most < listed.length ? `The first ${most} of ${whole}.` : `${whole}.`;
    byId("more-samples").hidden = most >= listed.length;
    markRows(state);
  };
  byId("more-samples").addEventListener("click", () => {
    most *= 2;
    fill();
  });
  state.keep(() => {
    const { selection } = state;
    if (selection?.kind === "sample") {
      // The list stays as it is, so that the row does not move from under the pointer.
      if (!listed.slice(0, most).includes(selection.number)) {
        [listed, filtered] = [[selection.number], true];
      }
    } else {
      filtered = !!selection?.members.length;
      [listed, most] = [selection && filtered ? selection.members : [...samples.order], PAGE];
    }
    fill();
  });
}
