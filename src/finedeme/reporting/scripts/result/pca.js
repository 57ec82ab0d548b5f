// Any two principal components.

import { axes, key, marker, padded } from "finedeme/scripts/axes.js";
import { byId, clipped, contains } from "finedeme/scripts/dom.js";
import { Figure } from "finedeme/scripts/figure.js";
import { extent, range } from "finedeme/scripts/numbers.js";
import {
  Dots,
  nameGroups,
  nearest,
  radiusFor,
  spotlight,
  thinned,
} from "finedeme/scripts/result/points.js";
import { groupEntries } from "finedeme/scripts/result/strips.js";

/** @import { View } from "finedeme/scripts/figure.js" */
/** @import { State } from "finedeme/scripts/result/state.js" */

/** @param {string} id */
const choice = (id) => /** @type {HTMLSelectElement} */ (byId(`pca-${id}`));

/** @param {State} state @param {number} offered @param {View} view */
function draw(state, offered, view) {
  const { n, samples, selection } = state;
  const { scores, titles } = state.data.pca;
  const [across, up] = ["across", "up"].map((id) => {
    const component = Number(choice(id).value);
    const values = scores.subarray(component * n, (component + 1) * n);
    return { values, title: titles[component], ends: padded(extent(values)) };
  });
  const area = { x: 62, y: 6, width: offered - 72, height: Math.min(offered - 40, 520) };
  const frame = axes(area, across, up, view);
  /** @type {[number, number][]} */
  const points = range(n).map((i) => [frame.x(across.values[i]), frame.y(up.values[i])]);
  /** @param {number} sample */
  const locate = (sample) => points[sample];

  const shaped = samples.categories.some(({ shape }) => shape !== "circle")
    ? samples.categories
    : [];
  const shapes = Array(n).fill("circle");
  for (const { members, shape } of shaped) for (const i of members) shapes[i] = shape;
  const [dots, radius] = [new Dots(), radiusFor(n) * (offered < 560 ? 0.8 : 1)];
  const inView = range(n).filter((i) => contains(area, ...points[i]));
  for (const chosen of [false, true]) {
    for (const i of thinned(inView.filter((i) => !!selection?.has.has(i) === chosen))) {
      dots.add(marker(shapes[i], ...points[i], radius), state.sampleColour(i), chosen);
    }
  }

  const named = {
    populations: () =>
      state.groups.map((node) => ({ name: state.id(node), members: state.members(node) })),
    labels: () => samples.categories.map(({ name, members }) => ({ name, members: [...members] })),
  }[choice("names").value];
  const colours = key(groupEntries(state, offered / 14), 4, area.y + area.height + 44, offered - 4);
  const labels = shaped.map(({ name, shape }) => ({ name, shape, link: { "data-label": name } }));
  const forms = key(labels, 4, colours.bottom + 4, offered - 4);
  const names = nameGroups(named?.() ?? [], locate, area);
  return {
    height: forms.bottom,
    area,
    marks: [
      frame.marks,
      clipped(area, dots.marks(radius), names, spotlight(state, locate, area)),
      colours.marks,
      forms.marks,
    ],
    /** @param {number} x @param {number} y */
    probe(x, y) {
      const sample = nearest(points, x, y);
      return sample < 0
        ? null
        : { words: state.describeSample(sample), pick: () => state.selectSample(sample) };
    },
  };
}

/** @param {State} state */
export function pcaFigure(state) {
  const figure = new Figure(
    "pca",
    "Principal components",
    (width, view) => draw(state, width, view),
    { zoom: "free" },
  );
  for (const id of ["across", "up"]) {
    choice(id).addEventListener("change", () =>
      figure.show({ left: 0, right: 1, top: 0, bottom: 1 }),
    );
  }
  choice("names").addEventListener("change", () => figure.draw());
  return figure;
}
