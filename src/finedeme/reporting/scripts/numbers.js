// Small helpers for numbers, and for showing them.

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** 0, 1 ... length - 1. @param {number} length */
export const range = (length) => Array.from({ length }, (_, i) => i);

/** The least and the greatest, passing over NaN. @param {Iterable<number>} values */
export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return /** @type {[number, number]} */ ([low, high]);
}

/** @param {number[]} values */
export const median = (values) => Float64Array.from(values).sort()[values.length >> 1];

/** @param {number} value */
export const show = (value, digits = 3) =>
  value.toLocaleString("en", { maximumSignificantDigits: digits });

/** @param {number} share */
export const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;

/** @param {number} number @param {string} noun */
export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Round numbers between two ends. @param {number} low @param {number} high */
export function ticks(low, high, most = 5, finest = 0) {
  const rough = Math.max(Math.abs(high - low) / most, finest) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(Math.min(low, high) / step);
  const length = Math.floor(Math.max(low, high) / step) - first + 1;
  return range(length).map((i) => Number(((first + i) * step).toPrecision(12)));
}

/** The start and end of each stretch of equal values. @param {ArrayLike<unknown>} values */
export function stretches(values) {
  /** @type {[number, number][]} */
  const found = [];
  for (let start = 0, end = 1; end <= values.length; end++) {
    if (end === values.length || values[end] !== values[start]) {
      found.push([start, end]);
      start = end;
    }
  }
  return found;
}
