// The report's page: draws what the result has, and keeps it in step with the reader.

import { HeatMapFigure } from "finedeme/scripts/result/heat_map.js";
import { connectCut, connectLinks, markRows } from "finedeme/scripts/result/links.js";
import { geographyFigure, mapFigure } from "finedeme/scripts/result/map.js";
import { pcaFigure } from "finedeme/scripts/result/pca.js";
import { connectSearch } from "finedeme/scripts/result/search.js";
import { describeSelection } from "finedeme/scripts/result/selection.js";
import { State } from "finedeme/scripts/result/state.js";
import { inflationFigure, overviewFigure } from "finedeme/scripts/result/strips.js";
import { listGroups, listSamples } from "finedeme/scripts/result/tables.js";
import { tracesFigure } from "finedeme/scripts/result/traces.js";
import { treeFigure } from "finedeme/scripts/result/tree.js";
import { offerTables } from "finedeme/scripts/save.js";
import { unpack } from "finedeme/scripts/unpack.js";

/** @type {import("finedeme/scripts/result/types.d.ts").Data} */
const data = await unpack();
const state = new State(data);

/** @param {string} name */
const wanted = (name) => document.getElementById(`figure-${name}`) !== null;

connectLinks(state);
connectCut(state);
connectSearch(state);
describeSelection(state);
if (wanted("tree")) listGroups(state);
listSamples(state);
state.follow(() => markRows(state));
offerTables();

const heatMaps = Object.entries(data.heatMaps).filter(([name]) => wanted(name));
const figures = [
  overviewFigure(state),
  wanted("tree") && treeFigure(state),
  ...heatMaps.map(([name, map]) => new HeatMapFigure(state, name, map)),
  data.map && mapFigure(state, data.map),
  data.pairs && geographyFigure(state, data.pairs),
  pcaFigure(state),
];
state.follow(() => figures.forEach((figure) => figure && figure.draw()));
if (wanted("traces")) tracesFigure(data.traces);
if (wanted("inflation")) inflationFigure(state);

document.getElementById("view")?.addEventListener("change", ({ target }) => {
  for (const view of document.querySelectorAll("[data-view]")) {
    view.toggleAttribute(
      "hidden",
      view.getAttribute("data-view") !== /** @type {HTMLInputElement} */ (target).value,
    );
  }
});
document.body.classList.add("ready");
