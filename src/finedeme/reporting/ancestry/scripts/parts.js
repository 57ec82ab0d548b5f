// What the figures of both pages share.

import { key } from "finedeme/scripts/axes.js";
import { html } from "finedeme/scripts/dom.js";

/** @typedef {{value: Float32Array, low?: Float32Array, high?: Float32Array}} Estimates */
/**
 * @typedef {object} Samples
 * @property {string[]} names
 * @property {string[]} sources
 * @property {string[]} colours one for each source
 * @property {string[]} groups
 * @property {Int32Array} groupOf
 * @property {Int32Array} order
 * @property {Uint8Array} marked those that the sources do not explain
 * @property {Estimates} shares samples x sources
 */

/** @param {Samples} data @param {number} left @param {number} top @param {number} width */
export const sourceKey = ({ sources, colours }, left, top, width) =>
  key(
    sources.map((name, source) => ({ name, colour: colours[source] })),
    left,
    top,
    width,
  );

/** @param {string} label @param {string[]} choices */
export const menu = (label, choices) =>
  html(
    "select",
    { "aria-label": label, class: "action" },
    choices.map((choice) => html("option", {}, choice)),
  );
