// Saving tables and figures from the page.

import { html } from "finedeme/scripts/dom.js";
import { bytesOf } from "finedeme/scripts/unpack.js";

const TSV = { type: "text/tab-separated-values" };
const MOST_PIXELS = 16e6; // the largest canvas that phones allow

/** @param {string} name @param {Blob} content */
function download(name, content) {
  const href = URL.createObjectURL(content);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Makes each button with `data-save` give its table, as the folder has it. */
export function offerTables() {
  for (const button of document.querySelectorAll("[data-save]")) {
    const name = button.getAttribute("data-save");
    button.addEventListener("click", async () =>
      download(`${name}.tsv`, new Blob([await bytesOf(`saved-${name}`)], TSV)),
    );
  }
}

/** Text that a spreadsheet would run gets an apostrophe. @param {string} cell */
function quote(cell) {
  const safe = /^'*\s*[=+\-@]/.test(cell) ? `'${cell}` : cell;
  return /["\t\n\r]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** @param {string} name @param {string[][]} rows */
export function saveRows(name, rows) {
  download(
    name,
    new Blob(
      rows.map((row) => `${row.map(quote).join("\t")}\n`),
      TSV,
    ),
  );
}

/** @param {SVGElement} figure */
const source = (figure) =>
  new Blob([new XMLSerializer().serializeToString(figure)], { type: "image/svg+xml" });

/** @param {string} name @param {SVGElement} figure */
export function saveSvg(name, figure) {
  download(`${name}.svg`, source(figure));
}

/** @param {string} name @param {SVGElement} figure */
export async function savePng(name, figure) {
  const image = html("img", { src: URL.createObjectURL(source(figure)) });
  await image.decode();
  const scale = Math.min(4, Math.sqrt(MOST_PIXELS / image.width / image.height));
  const [width, height] = [image.width, image.height].map((side) => Math.floor(side * scale));
  const canvas = html("canvas", { width, height });
  canvas.getContext("2d")?.drawImage(image, 0, 0, width, height);
  URL.revokeObjectURL(image.src);
  canvas.toBlob((png) => png && download(`${name}.png`, png));
}
