// The panel that says all that is known of the selection.

import { action, byId, html } from "finedeme/scripts/dom.js";
import { count, extent, percent, range, show } from "finedeme/scripts/numbers.js";
import {
  commas,
  labelLink,
  nodeLink,
  populationLink,
  sampleLink,
} from "finedeme/scripts/result/links.js";
import { describeFork } from "finedeme/scripts/result/tree.js";
import { saveRows } from "finedeme/scripts/save.js";

/** @import { Child } from "finedeme/scripts/dom.js" */
/** @import { Selection, State } from "finedeme/scripts/result/state.js" */
/** @typedef {[string, Child | Child[]]} Fact */

const FIRST_SOURCES = 8;
const FIRST_MEMBERS = 200;
const HINT = `Select a sample, a label or a population: search for it, or click it in any table or
  figure. It is then marked everywhere, and described here.`;

/** Those that have a value. @param {Fact[]} facts */
const list = (facts) =>
  html(
    "dl",
    {},
    facts.flatMap(([term, value]) => (value ? [html("dt", {}, term), html("dd", {}, value)] : [])),
  );

/** The first few, and a button that shows all. @param {number} length @param {number} first @param {(most: number) => Element} build */
function atFirst(length, first, build) {
  const part = html("div", {}, build(first));
  const more = action(`Show all ${length.toLocaleString("en")}`, () =>
    part.replaceChildren(build(length)),
  );
  if (length > first) part.append(html("p", {}, more));
  return part;
}

/** What a sample copies, from the sources that it favours most. @param {State} state @param {number} sample */
function profile(state, sample) {
  const { donors, means, width, sources, shares } = state.data.profiles;
  const rows = range(width).map((rank) => {
    const [source, share] = [sources[sample * width + rank], shares[sample * width + rank]];
    return { source, share, ratio: share / means[source] || 0 };
  });
  const [least, most] = extent(rows.map(({ ratio }) => ratio));
  const digits = most - least < 0.1 ? 3 : 2;
  /** @param {typeof rows[0]} row */
  const line = ({ source, share, ratio }) => {
    const caption = html("span", { class: "note" }, state.tree.captions[source]?.split(" (")[0]);
    const name = donors ? donors[source] : [populationLink(state.tree.ids[source]), " ", caption];
    const cells = [percent(share), `${ratio.toFixed(digits)}×`].map((words) =>
      html("td", {}, words),
    );
    return html("tr", {}, html("td", { class: "text" }, name), cells);
  };
  const head = () =>
    html(
      "tr",
      {},
      html("th", { class: "text" }, "from"),
      html("th", {}, "share"),
      html("th", {}, "vs mean"),
    );
  const whole = width === means.length ? "" : ` Only its ${width} closest sources are kept.`;
  return [
    html("h4", {}, "What it copies"),
    atFirst(width, FIRST_SOURCES, (most) =>
      html("table", {}, head(), rows.slice(0, most).map(line)),
    ),
    html(
      "p",
      { class: "note" },
      `Large sources give large shares, so each is set against the mean sample's.${whole}`,
    ),
  ];
}

/** @param {State} state @param {string} name */
function relatives(state, name) {
  const pairs = state.samples.relations.filter(
    ([first, second]) => name === first || name === second,
  );
  const lines = pairs.map(([first, second, sign, kinship]) => {
    const detail = kinship === null ? sign : `${sign}, kinship ${kinship.toFixed(3)}`;
    return html("div", {}, sampleLink(first === name ? second : first), ` (${detail})`);
  });
  return lines.length ? lines : "none found";
}

/** @param {State} state @param {number} sample */
function aboutSample(state, sample) {
  const { samples, tree } = state;
  const [a, other, map] = [samples.population[sample], samples.runnerUp[sample], state.data.map];
  const [label, position] = [state.label(sample), samples.position[sample]];
  const often = `, in ${percent(samples.withRunnerUp[sample], 0)} of draws`;
  const place = map && [map.latitude[sample], ((map.longitude[sample] + 540) % 360) - 180];
  /** @param {string} set */
  const isIn = (set) => samples.sets[set].includes(sample);
  const facts = list([
    ["Population", [populationLink(tree.ids[a]), " ", tree.captions[a]]],
    ["Group", state.isCut && nodeLink(state, state.groupOf[a])],
    ["Label", label && labelLink(label)],
    [
      "Certainty",
      samples.certainty[sample].toFixed(2) + (isIn("disputed") ? "; the chains dispute it" : ""),
    ],
    ["Runner-up", other < 0 ? "none" : [populationLink(tree.ids[other]), often]],
    ["Gradient", position >= 0 && `${percent(position, 0)} of the way along`],
    ["Relatives", relatives(state, samples.names[sample])],
    ["Placed", isIn("held-out") && "after the populations were found"],
    ["Missing", samples.missing?.[sample] ? percent(samples.missing[sample]) : null],
    [
      "Place",
      place && !Number.isNaN(place[0]) && place.map((degrees) => show(degrees, 6)).join(", "),
    ],
  ]);
  return [facts, ...profile(state, sample)];
}

/** Links with their counts, commonest first. @param {string[]} keys @param {(key: string) => Node} link */
function tally(keys, link) {
  const counts = new Map();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  const ranked = [...counts].sort((a, b) => b[1] - a[1]);
  const shown = ranked.slice(0, 30).map(([key, n]) => html("span", {}, link(key), ` (${n})`));
  return [...commas(shown), ranked.length > 30 && ", …"];
}

/** @param {State} state @param {Selection} selection */
function aboutMany(state, { kind, number, members }) {
  const { samples, tree } = state;
  const names = members.map((i) => samples.names[i]);
  const ids = members.map((i) => tree.ids[samples.population[i]]);
  const [isPopulation, isFork] = [number < tree.k, number >= tree.k].map(
    (is) => is && kind === "node",
  );
  const mean = members.reduce((sum, i) => sum + samples.certainty[i], 0) / members.length;
  const rows = () => [["sample", "population"], ...names.map((name, i) => [name, ids[i]])];
  return [
    list([
      ["Size", count(members.length, "sample")],
      ["Populations", !isPopulation && tally(ids, populationLink)],
      [
        "Labels",
        kind !== "label" &&
          samples.labelNames.length > 0 &&
          tally(
            members.map((i) => state.label(i)),
            labelLink,
          ),
      ],
      ["Certainty", members.length > 0 && `${mean.toFixed(2)} on average`],
      ["Doubts", isPopulation && tree.doubts[number].join("; ")],
      ["Its fork", isFork && describeFork(state, number)],
    ]),
    html("h4", {}, "Members"),
    atFirst(names.length, FIRST_MEMBERS, (most) =>
      html("div", { id: "members" }, commas(names.slice(0, most).map(sampleLink))),
    ),
    html(
      "p",
      {},
      action("Save members", () => saveRows("members.tsv", rows())),
    ),
  ];
}

/** @param {State} state @param {Selection} selection */
function about(state, selection) {
  const { kind, number, title } = selection;
  if (kind === "sample") return aboutSample(state, number);
  if (kind !== "left-out") return aboutMany(state, selection);
  const reason = state.samples.leftOut[number]?.[1] ?? "it was not among the samples clustered";
  return [
    list([
      ["Left out", reason],
      ["Relatives", relatives(state, title)],
    ]),
  ];
}

/** @param {State} state */
export function describeSelection(state) {
  const panel = byId("selection");
  state.keep(() => {
    const { selection } = state;
    panel.classList.toggle("empty", !selection);
    if (!selection) return panel.replaceChildren(html("p", { class: "note" }, HINT));
    const { kind, number } = selection;
    const id = kind === "node" && (state.tree.ids[number] ?? state.id(number));
    const header = html(
      "header",
      {},
      html("h3", {}, id || selection.title),
      action("Clear", () => state.select(null)),
    );
    panel.replaceChildren(header, ...about(state, selection));
    panel.scrollTop = 0;
  });
}
