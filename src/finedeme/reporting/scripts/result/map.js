// The samples where they were taken, and their similarity against distance.

import { axes, key, marker, padded } from "finedeme/scripts/axes.js";
import { INK, clipped, contains, svg } from "finedeme/scripts/dom.js";
import { Figure } from "finedeme/scripts/figure.js";
import { count, extent, range, show, stretches } from "finedeme/scripts/numbers.js";
import { Dots, nearest, radiusFor, spotlight, thinned } from "finedeme/scripts/result/points.js";
import { groupEntries } from "finedeme/scripts/result/strips.js";

/** @import { View } from "finedeme/scripts/figure.js" */
/** @import { State } from "finedeme/scripts/result/state.js" */
/** @import { Outlines, Pairs, Region } from "finedeme/scripts/result/types.d.ts" */

const [LAND, WATER] = ["#e4e2dc", "#fff"];

/** @param {Outlines} outlines */
function pathOf({ steps, lengths }) {
  let start = 0;
  const lines = [...lengths].map(
    (length) => `m${steps.subarray(start, (start += 2 * length)).join(" ")}`,
  );
  return lines.join("");
}

/** @param {number} degrees @param {string} sides */
const compass = (degrees, sides) =>
  `${show(Math.abs(degrees), 7)}°${degrees % 180 ? sides[Number(degrees > 0)] : ""}`;

/** A slice, between two shares of a turn. @param {number} x @param {number} y @param {number} r @param {number} from @param {number} to */
function slice(x, y, r, from, to) {
  if (to - from >= 1) return marker("circle", x, y, r);
  /** @param {number} turn */
  const rim = (turn) =>
    `${x + r * Math.sin(2 * Math.PI * turn)} ${y - r * Math.cos(2 * Math.PI * turn)}`;
  return `M${x} ${y}L${rim(from)}A${r} ${r} 0 ${Number(to - from > 0.5)} 1 ${rim(to)}Z`;
}

/** @param {State} state @param {number[]} members of one site */
function describeSite(state, members) {
  if (members.length === 1)
    return { words: state.describeSample(members[0]), pick: () => state.selectSample(members[0]) };
  const groups = members.map((i) => state.groupOf[state.samples.population[i]]);
  const parts = stretches(groups).map(
    ([start, end]) => `${end - start} in ${state.id(groups[start])}`,
  );
  return {
    words: `${count(members.length, "sample")}: ${parts.slice(0, 12).join(", ")}`,
    pick: () => state.select({ kind: "set", number: 0, title: "Samples from one place", members }),
  };
}

/** @param {State} state @param {Region} region */
export function mapFigure(state, region) {
  const { longitude, latitude, bounds, aspect, grid } = region;
  const [west, east, south, north] = bounds;
  /** @type {Map<string, number[]>} */
  const byPlace = new Map();
  for (const i of state.samples.order.filter((i) => !Number.isNaN(latitude[i]))) {
    const place = `${longitude[i]} ${latitude[i]}`;
    if (!byPlace.get(place)?.push(i)) byPlace.set(place, [i]);
  }
  const sites = [...byPlace.values()].sort((a, b) => b.length - a.length);
  const river = { fill: "none", stroke: WATER, "vector-effect": "non-scaling-stroke" };
  const ground = svg(
    "g",
    {},
    region.layers.map((layer, level) =>
      svg("path", { d: pathOf(layer), fill: level % 2 ? WATER : LAND }),
    ),
    svg("path", { d: pathOf(region.rivers), ...river }),
  );

  /** @param {number} offered @param {View} view */
  function draw(offered, view) {
    const width = Math.min(offered - 52, 640 * aspect);
    const area = { x: 44, y: 6, width, height: width / aspect };
    const frame = axes(
      area,
      { ends: [west, east], label: (degrees) => compass(((degrees + 540) % 360) - 180, "WE") },
      { ends: [south, north], label: (degrees) => compass(degrees, "SN") },
      view,
    );
    const [left, top] = [frame.x(west), frame.y(north)];
    const scale = [(frame.x(east) - left) / grid, (frame.y(south) - top) / grid];
    ground.setAttribute("transform", `translate(${left} ${top}) scale(${scale})`);
    /** @param {number} i @returns {[number, number]} */
    const locate = (i) => [frame.x(longitude[i]), frame.y(latitude[i])];
    const points = sites.map(([first]) => locate(first));
    const [dots, radius] = [new Dots(), radiusFor(sites.length) * (offered < 560 ? 0.85 : 1.2)];
    const inView = range(sites.length).filter((site) => contains(area, ...points[site]));
    thinned(inView).forEach((site) => {
      const members = sites[site];
      const size = Math.min(radius * members.length ** 0.25, 22);
      const looks = members.map(
        (i) => `${state.sampleColour(i)} ${state.selection?.has.has(i) ? "chosen" : ""}`,
      );
      for (const [start, end] of stretches(looks)) {
        const [colour, chosen] = looks[start].split(" ");
        dots.add(
          slice(...points[site], size, start / members.length, end / members.length),
          colour,
          !!chosen,
        );
      }
    });
    const legend = key(
      groupEntries(state, offered / 14),
      4,
      area.y + area.height + 26,
      offered - 4,
    );
    return {
      height: legend.bottom,
      area,
      marks: [
        clipped(area, ground, dots.marks(radius), spotlight(state, locate, area)),
        frame.marks,
        legend.marks,
      ],
      /** @param {number} x @param {number} y */
      probe(x, y) {
        const site = nearest(points, x, y);
        return site < 0 ? null : describeSite(state, sites[site]);
      },
    };
  }
  return new Figure("map", "The samples on a map", draw, { zoom: "even" });
}

/** @param {State} state @param {Pairs} pairs */
export function geographyFigure(state, { first, second, km, similarity, means }) {
  const sorted = similarity.slice().sort();
  const usual = [sorted[0], sorted[Math.floor(0.995 * (sorted.length - 1))]]; // without a few close pairs
  const up = {
    title: "Similarity",
    ends: padded(extent([...usual, ...means.map((row) => row[2])])),
  };
  const across = { title: "Distance (km)", ends: padded([0, extent(km)[1]], 0.02) };
  const line = { fill: "none", stroke: INK, "stroke-width": 2 };
  const lines = [
    { name: "same population", line },
    { name: "different populations", line: { ...line, "stroke-dasharray": "5 3" } },
  ];

  /** @param {number} width @param {View} view */
  function draw(width, view) {
    const area = { x: 62, y: 6, width: width - 76, height: Math.min(width - 90, 340) };
    const frame = axes(area, across, up, view);
    const points = range(km.length).map((p) => [frame.x(km[p]), frame.y(similarity[p])]);
    const { selection } = state;
    /** @param {number} p */
    const ends = (p) => [first[p], second[p]].filter((i) => selection?.has.has(i)).length;
    const needed = Math.min(selection?.members.length || 2, 2);
    /** @param {boolean} chosen */
    const dots = (chosen) =>
      points
        .map(([x, y], p) =>
          ends(p) >= needed === chosen ? `M${x.toFixed(1)} ${y.toFixed(1)}h0` : "",
        )
        .join("");
    const curves = lines.map(({ name, line }) => {
      const corners = means
        .filter(([kind]) => kind === name)
        .map(([, x, y]) => [frame.x(x), frame.y(y)]);
      const knots = corners.map(([x, y]) => marker("circle", x, y, 3.2)).join("");
      return [
        svg("polyline", { points: corners.join(" "), ...line }),
        svg("path", { d: knots, fill: "#fff", stroke: INK }),
      ];
    });
    const round = { "stroke-linecap": "round", "stroke-width": points.length > 1000 ? 2.5 : 4 };
    const legend = key(lines, 4, area.y + area.height + 42, width - 4);
    const cloud = [
      svg("path", { d: dots(false), stroke: "#bfc4ca", ...round }),
      svg("path", { d: dots(true), stroke: INK, ...round }),
    ];
    return {
      height: legend.bottom,
      area,
      marks: [frame.marks, clipped(area, cloud, curves.flat()), legend.marks],
      /** @param {number} x @param {number} y */
      probe(x, y) {
        const p = nearest(points, x, y);
        if (p < 0) return null;
        const members = [first[p], second[p]];
        const words = [
          ...members.map((i) => state.describeSample(i)),
          `${show(km[p])} km; similarity ${show(similarity[p], 4)}`,
        ];
        return {
          words: words.join("\n"),
          pick: () => state.select({ kind: "set", number: 0, title: "A pair", members }),
        };
      },
    };
  }
  return new Figure("geography", "Similarity against distance", draw, { zoom: "free" });
}
