// The search box: samples, labels and populations by any part of their names.

import { byId, html } from "finedeme/scripts/dom.js";
import { followLink } from "finedeme/scripts/result/links.js";

/** @import { State } from "finedeme/scripts/result/state.js" */

const MOST = 8;

/** Without case or accents. @param {string} text */
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();

/** @param {State} state */
export function connectSearch(state) {
  const { samples, tree } = state;
  const [box, list] = [/** @type {HTMLInputElement} */ (byId("search")), byId("matches")];
  const entries = [
    ...samples.names.map((name, i) => ["sample", name, tree.titles[samples.population[i]]]),
    ...samples.leftOut.map(([name]) => ["sample", name, "left out"]),
    ...tree.ids.map((id, a) => ["population", id, tree.captions[a] || "population"]),
    ...samples.labelNames.map((name) => ["label", name, "label"]),
  ].map(([kind, name, note]) => ({ kind, name, note, key: plain(name) }));

  const suggest = () => {
    const wanted = plain(box.value);
    const found = wanted ? entries.filter(({ key }) => key.includes(wanted)) : [];
    /** @param {typeof entries[0]} entry */
    const rank = ({ name, key }) =>
      name === box.value ? 0 : key === wanted ? 1 : 2 + key.indexOf(wanted);
    const best = found.sort((a, b) => rank(a) - rank(b)).slice(0, MOST);
    const rest = found.length ? `and ${found.length - best.length} more` : "Nothing has that name.";
    list.replaceChildren(
      ...best.map(({ kind, name, note }) =>
        html(
          "button",
          { [`data-${kind}`]: name },
          name,
          " ",
          html("span", { class: "note" }, note),
        ),
      ),
      ...(found.length && found.length <= MOST ? [] : [html("p", { class: "note" }, rest)]),
    );
    list.hidden = !wanted;
  };
  box.addEventListener("input", suggest);
  box.addEventListener("focus", suggest);
  box.addEventListener("keydown", (event) => {
    const first = list.querySelector("button");
    if (event.key !== "Enter" || !first) return;
    followLink(state, first);
    box.blur(); // which puts a phone's keyboard away
  });
  document.addEventListener("click", (event) => (list.hidden ||= event.target !== box));
  state.follow(() => (list.hidden = true));
}
