// Building elements. Text goes in as text nodes and attributes only, so a name is never markup.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */
/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */

export const INK = "#1d2126";
export const SOFT = "#5b636d";
export const RULE = "#dcdfe3";
export const FONT = "system-ui, Helvetica, Arial, sans-serif";

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** The element with this id, which the page must have. @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} label @param {() => void} act @param {Attributes} attributes */
export function action(label, act, attributes = {}) {
  const button = html("button", { class: "action", ...attributes }, label);
  button.addEventListener("click", act);
  return button;
}

/**
 * SVG text, centred on `y`.
 * @param {number} x @param {number} y @param {string} words @param {Attributes} attributes
 */
export function text(x, y, words, attributes = {}) {
  return svg("text", { x, y, dy: "0.35em", ...attributes }, words);
}

/** Behind text that lies over other marks. */
export const HALO = {
  stroke: "#fff",
  "stroke-width": 3,
  "stroke-linejoin": "round",
  "paint-order": "stroke",
};

/** @param {Box} box @param {number} x @param {number} y */
export const contains = (box, x, y) =>
  x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height;

/** Marks that show only inside a box. @param {Box} box @param {(Child | Child[])[]} marks */
export function clipped(box, ...marks) {
  return svg("svg", { ...box, viewBox: `${box.x} ${box.y} ${box.width} ${box.height}` }, ...marks);
}

const ruler = /** @type {CanvasRenderingContext2D} */ (html("canvas").getContext("2d"));

/** @param {string} words */
export function textWidth(words, size = 12) {
  ruler.font = `${size}px ${FONT}`;
  return ruler.measureText(words).width;
}

/**
 * Shortened to fit. It is cut in the middle, since long names often differ only at their ends.
 * @param {string} words @param {number} width @returns {string}
 */
export function fit(words, width, size = 12) {
  const lastLabel = words.replace(/, …$/, "").lastIndexOf("), "); // in a population's name
  if (lastLabel > 0 && textWidth(words, size) > width) {
    return fit(`${words.slice(0, lastLabel)}), …`, width, size);
  }
  const letters = [...words];
  let shown = words;
  for (let kept = Math.min(letters.length - 1, 80); kept > 1; kept--) {
    if (textWidth(shown, size) <= width) break;
    const tail = Math.floor(kept / 4);
    shown = `${letters.slice(0, kept - tail).join("")}…${tail ? letters.slice(-tail).join("") : ""}`;
  }
  return shown;
}
